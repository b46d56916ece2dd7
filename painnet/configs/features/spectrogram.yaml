# Each sound as a sequence of log-mel pictures, seen through a pretrained backbone.
_target_: painnet.features.backbones.spectrogram.extract
modality: audio
form: sequence
steps: 10  # pictures for each clip
rate: 16000  # Hz; sounds are resampled to this
backbone: vgg16.tv_in1k  # any timm model
weights: null  # a local .safetensors file; null: download the backbone's own
size: null  # pixels that the backbone sees each way; null: what it was trained on
tune_blocks: 0  # top blocks that go on learning; 0: embed once, for all folds
tune_rate: 0.01  # their learning rate, as a share of the model's

_about_:
  version: 1
  embeds: true
  methods: >-
    Each sound was cut into log-mel spectrograms, which a pretrained image network embedded
