_target_: painnet.models.networks.branches.Branches
form: table
features: {signals: [physio], audio: [audio], video: [lbp_top], table: [table]}
by: auto  # a branch for each set, or channel; auto: set where several are joined
hidden: [32, 16]  # widths of each branch's layers
dropout: 0.3
branch_dropout: 0.3  # chance that a training sample goes without a branch that it has
optimizer: adam  # or sgd
learning_rate: 0.001
momentum: 0.9  # of sgd
weight_decay: 1.0
clip_norm: null  # largest gradient norm of one fold

_about_:
  version: 1
  methods: >-
    a dense network with a branch for each feature set or channel, which averages the branches
    that a sample has
