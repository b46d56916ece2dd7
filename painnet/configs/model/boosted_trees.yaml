# Gradient-boosted trees, by LightGBM.
_target_: painnet.models.classical.histogram_trees.BoostedTrees
family: estimator
form: table
n_estimators: 300
learning_rate: 0.03
num_leaves: 15
min_child_samples: 20  # fewest samples in a leaf
subsample: 0.8  # share of the samples for each tree
colsample_bytree: 0.3  # share of the features for each tree
reg_lambda: 1.0
max_bin: 63

_about_:
  version: 1
  methods: >-
    an ensemble of gradient-boosted trees, by LightGBM (Ke et al., 2017)
  search:
    n_estimators: [100, 300]
    learning_rate: [0.01, 0.03, 0.1]
    num_leaves: [4, 15, 63]
