# A random forest on binned features, by LightGBM.
_target_: painnet.models.classical.histogram_trees.HistogramForest
family: estimator
form: table
n_estimators: 100
max_depth: 20
num_leaves: 63
max_features: 0.3  # share of the features that each tree may use
min_samples_leaf: 5
max_bin: 31

_about_:
  version: 1
  methods: >-
    a random forest on binned features, by LightGBM (Ke et al., 2017)
  search:
    num_leaves: [15, 63, 255]
    max_features: [0.1, 0.3, 1.0]
    min_samples_leaf: [2, 5, 20]
