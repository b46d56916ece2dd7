# A bidirectional LSTM over a picture backbone's embeddings. features.backbone replaces VGG16.
_target_: painnet.models.networks.bilstm.BiLSTM
form: sequence
hidden: 32  # units in each direction
layers: 1
dropout: 0.5  # on the embeddings, and on the final states
optimizer: adam  # or sgd
learning_rate: 0.001
momentum: 0.9  # of sgd
weight_decay: 0.0
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    a bidirectional LSTM (Graves and Schmidhuber, 2005)
  search:
    hidden: [32, 128]
    dropout: [0.2, 0.5]
    learning_rate: [0.0003, 0.001]
