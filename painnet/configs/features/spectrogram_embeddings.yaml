# A frozen backbone's view of each sound's spectrograms, as a table for the classical models.
_target_: painnet.features.backbones.spectrogram.extract
modality: audio
form: table
steps: 10  # pictures for each clip
rate: 16000  # Hz; sounds are resampled to this
backbone: vgg16.tv_in1k  # any timm model
weights: null  # a local .safetensors file; null: download the backbone's own
size: null  # pixels that the backbone sees each way; null: what it was trained on
summaries: [mean, max]  # of each unit over the steps; also min and std

_about_:
  version: 1
  embeds: true
  methods: >-
    Each sound was cut into log-mel spectrograms, which a pretrained image network embedded
