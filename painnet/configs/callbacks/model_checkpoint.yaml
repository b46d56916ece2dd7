# The fold is scored with the weights that this finds best.
model_checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  monitor: val/loss
  mode: min
  filename: best
  enable_version_counter: false
