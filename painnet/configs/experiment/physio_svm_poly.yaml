# @package _global_
# The polynomial SVM of Shoukry et al. 2020. They give no coef0.
defaults:
  - override /model: svm_poly

class_weight: null
model:
  C: 20.0
  gamma: 2.0e-3
  degree: 3
  coef0: 0.0

published:
  table: physio
  order: 4
  row: Polynomial SVM
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 78.04, sd: 10.57}
