_target_: painnet.runs.python_objects.network
form: any
token: ???
optimizer: adam
learning_rate: 0.001
momentum: 0.9
weight_decay: 0.0
clip_norm: null

_about_:
  version: 1
