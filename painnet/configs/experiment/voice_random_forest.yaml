# @package _global_
# Shoukry et al. 2020, voice: Random forest.
# The paper's "1/√3" features are read as the square root; see docs/papers.md.
defaults:
  - override /features: audio
  - override /model: random_forest

class_weight: null
subject_zscore: true
model:
  n_estimators: 200
  max_depth: 17
  max_features: sqrt
  min_samples_split: 40
  min_samples_leaf: 2

published:
  table: voice
  order: 4
  row: "Random forest"
  source: "Shoukry et al. 2020, SenseEmotion"
  figures: {accuracy: 61.20}
