# @package _global_
# Shoukry et al. 2020, voice: Voting.
# The members take the settings of their own rows.
defaults:
  - override /features: audio
  - override /model: voting

class_weight: null
subject_zscore: true
model:
  C: 2
  gamma: auto
  n_estimators: 200
  max_depth: 17
  max_features: sqrt
  min_samples_split: 40
  min_samples_leaf: 2

published:
  table: voice
  order: 2
  row: "Voting"
  source: "Shoukry et al. 2020, SenseEmotion"
  figures: {accuracy: 63.28}
