# @package _global_
# The 1D-CNN of Shoukry et al. 2020. They give no learning rate or epochs.
defaults:
  - override /features: raw_paper
  - override /model: cnn1d

class_weight: null
model:
  filters: [96, 96, 96]
  width: 3
  optimizer: sgd
  learning_rate: 0.05

published:
  table: physio
  order: 5
  row: 1D-CNN
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 76.90, sd: 12.60}
