# @package _global_
# AI4Pain: no pain, pain in the arm, and pain in the hand.
defaults:
  - override /data: ai4pain

data:
  target: stimulus
  classes: [Baseline, ARM, HAND]
