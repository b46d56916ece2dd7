_target_: painnet.models.networks.cnn1d.CNN1d
form: windows
filters: [96, 96, 96]
width: 3
optimizer: adam  # or sgd
learning_rate: 0.001
momentum: 0.9  # of sgd
weight_decay: 0.0
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    a one-dimensional convolutional network, after Shoukry et al., 2020
  search:
    filters: [[32, 32, 32], [96, 96, 96]]
    width: [3, 7]
