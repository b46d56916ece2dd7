# @package _global_
# Shoukry et al. 2020, voice: Naive Bayes.
defaults:
  - override /features: audio
  - override /model: naive_bayes

class_weight: null
subject_zscore: true

published:
  table: voice
  order: 3
  row: "Naive Bayes"
  source: "Shoukry et al. 2020, SenseEmotion"
  figures: {accuracy: 61.68}
