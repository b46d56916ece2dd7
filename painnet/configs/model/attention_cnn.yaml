_target_: painnet.models.networks.attention_cnn.AttentionCNN
form: windows
filters: 16  # short kernels, and as many long ones
moments: 16  # most spans of the window that attention weighs
dropout: 0.5
optimizer: adam  # or sgd
learning_rate: 0.003
momentum: 0.9  # of sgd
weight_decay: 0.5
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    a compact one-dimensional convolutional network with short and long kernels,
    squeeze-and-excitation and attention over time, inspired by Lu et al., 2023
