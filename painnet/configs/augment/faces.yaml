# @package _global_
# Random changes to the face clips that a network trains on. 0 turns one off.
defaults:
  - override /features: frames

features:
  augment: true  # flip, turn, shift, zoom and relight each clip, before the backbone sees it
augment:
  time_mask: 0.0  # longest run of steps to hide, as a share of the sequence
  noise: 0.0  # SD, in units of an embedding's SD; for a frozen backbone only
  mixup: 0.0  # blend pairs of samples and their labels, in shares from Beta(this, this)
