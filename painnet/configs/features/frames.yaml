# Each video as a sequence of aligned face crops, seen through a pretrained backbone.
_target_: painnet.features.backbones.frames.extract
modality: video
form: sequence
steps: 10  # evenly spaced frames of each clip
crop_size: 160  # pixels each way
cropped: false  # true: the frames are faces already, so only resize them
backbone: vgg16.tv_in1k  # any timm model
weights: null  # a local .safetensors file; null: download the backbone's own
size: null  # pixels that the backbone sees each way; null: what it was trained on
tune_blocks: 0  # top blocks that go on learning; 0: embed once, for all folds
tune_rate: 0.01  # their learning rate, as a share of the model's
augment: false  # true: flip, turn, shift, zoom and relight training clips
views: 4  # augmented copies of each clip that a frozen backbone embeds; tuning draws afresh

_about_:
  version: 1
  embeds: true
  methods: >-
    Evenly spaced face crops of each clip were embedded by a pretrained image network
