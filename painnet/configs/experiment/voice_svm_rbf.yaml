# @package _global_
# Shoukry et al. 2020, voice: RBF SVM.
# The paper's γ = 1/3 is read as 1 / features; see docs/papers.md.
defaults:
  - override /features: audio
  - override /model: svm_rbf

class_weight: null
subject_zscore: true
model:
  C: 2
  gamma: auto

published:
  table: voice
  order: 1
  row: "RBF SVM"
  source: "Shoukry et al. 2020, SenseEmotion"
  figures: {accuracy: 63.86}
