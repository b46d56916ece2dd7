_target_: painnet.models.networks.mlp.MLP
form: table
hidden: [32, 16, 4]
dropout: 0.5
optimizer: adam  # or sgd
learning_rate: 0.001
momentum: 0.9  # of sgd
weight_decay: 0.0
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    a multilayer perceptron with batch normalisation and ELU, after Shoukry et al., 2020
  search:
    hidden: [[32, 16, 4], [64, 32], [128]]
    dropout: [0.2, 0.5]
    learning_rate: [0.0003, 0.001, 0.003]
