_target_: painnet.models.networks.autoencoder.Autoencoder
form: windows
hidden: 128
code: 64
head: 32
fine_tune: false  # true: the encoder goes on learning with the head
optimizer: adam  # or sgd
learning_rate: 0.001
momentum: 0.9  # of sgd
weight_decay: 0.0
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    an autoencoder, trained first to reconstruct its input, with a head on its code, after Shoukry
    et al., 2020
  search:
    code: [32, 64]
    fine_tune: [false, true]
    learning_rate: [0.0003, 0.001]
