# @package _global_
# The RBF SVM of Shoukry et al. 2020.
defaults:
  - override /model: svm_rbf

class_weight: null
model:
  C: 2000.0
  gamma: 2.0e-5

published:
  table: physio
  order: 3
  row: RBF SVM
  source: Shoukry et al. 2020, SenseEmotion
  figures: {accuracy: 81.34, sd: 10.62}
