# @package _global_
# The autoencoder of Shoukry et al. 2020. They give no learning rate or epochs.
defaults:
  - override /features: raw_paper
  - override /model: autoencoder

class_weight: null
model:
  hidden: 128
  code: 64
  head: 32
  fine_tune: false

published:
  table: physio
  order: 6
  row: Autoencoder
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 70.00, sd: 12.00}
