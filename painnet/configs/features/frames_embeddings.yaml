# A frozen backbone's view of each video's face crops, as a table for the classical models.
_target_: painnet.features.backbones.frames.extract
modality: video
form: table
steps: 10  # evenly spaced frames of each clip
crop_size: 160  # pixels each way
cropped: false  # true: the frames are faces already, so only resize them
backbone: vgg16.tv_in1k  # any timm model
weights: null  # a local .safetensors file; null: download the backbone's own
size: null  # pixels that the backbone sees each way; null: what it was trained on
summaries: [mean, max]  # of each unit over the steps; also min and std

_about_:
  version: 1
  embeds: true
  methods: >-
    Evenly spaced face crops of each clip were embedded by a pretrained image network
