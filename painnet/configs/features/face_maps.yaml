# A frozen backbone's last three stages, pooled on grids over the face and over its mirror image.
_target_: painnet.features.backbones.face_maps.extract
modality: video
form: table
steps: 6  # evenly spaced frames of each clip
crop_size: 224  # pixels each way
cropped: false  # true: the frames are faces already, so only resize them
backbone: convnext_tiny.fb_in22k  # a timm model
weights: null  # a local .safetensors file; null: download the backbone's own
size: null  # pixels that the backbone sees each way; null: what it was trained on

_about_:
  version: 1
  embeds: true
  methods: >-
    Evenly spaced face crops of each clip, half of them mirrored, were described by the last three
    stages of a frozen pretrained image network, pooled on grids and over time
