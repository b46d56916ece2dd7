# The recommended network, for any modality or several. It has nothing to tune.
_target_: painnet.models.networks.deep.Deep
form: table
features:
  signals: [physio, course]
  audio: [audio, spectrum, speech_layers]
  video: [face_maps]
  table: [table]
hidden: 32  # units for each feature set
branch_dropout: 0.3  # chance that a training sample goes without a set that it has
optimizer: sgd  # or adam
learning_rate: 2.0
momentum: 0.9  # of sgd
weight_decay: 0.0
clip_norm: 0.5  # largest gradient norm of one fold
schedule: cosine
softening: 0.5

_about_:
  version: 1
  methods: >-
    a network that averages a branch for each feature set, in which a cubic curve through each
    squashed column is added to a layer of GELU units
  details:
    always: A set of over 4,096 columns had a linear branch.
