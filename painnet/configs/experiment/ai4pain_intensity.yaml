# @package _global_
# AI4Pain, the release with LOW and HIGH trials: no, low and high pain.
defaults:
  - override /data: ai4pain

data:
  target: stimulus
  classes: [Baseline, LOW, HIGH]
