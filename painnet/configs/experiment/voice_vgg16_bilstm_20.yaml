# @package _global_
# Shoukry et al. 2020, voice: VGG16 + BiLSTM, 20 epochs.
defaults:
  - override /features: spectrogram
  - override /model: vgg16_bilstm

class_weight: null
epochs: 20
batch_size: 64
model:
  dropout: 0.5
  optimizer: adam

published:
  table: voice
  order: 5
  row: "VGG16 + BiLSTM, 20 epochs"
  source: "Shoukry et al. 2020, SenseEmotion"
  figures: {accuracy: 49.01}
