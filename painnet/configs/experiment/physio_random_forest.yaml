# @package _global_
# The forest of Shoukry et al. 2020. model=histogram_forest is the quick alternative.
defaults:
  - override /model: random_forest

class_weight: null
model:
  n_estimators: 100
  criterion: entropy
  max_depth: 20
  max_features: null
  min_samples_split: 10

published:
  table: physio
  order: 1
  row: Random forest
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 82.61, sd: 10.74}
