# @package _global_
# The MLP of Shoukry et al. 2020. They give no learning rate or epochs.
defaults:
  - override /model: mlp

class_weight: null
model:
  hidden: [32, 16, 4]
  dropout: 0.5
  optimizer: adam

published:
  table: physio
  order: 2
  row: MLP
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 81.57, sd: 10.58}
