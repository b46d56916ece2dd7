# scikit-learn's random forest.
_target_: painnet.models.classical.forest.RandomForest
family: estimator
form: table
n_estimators: 100
criterion: gini  # or entropy; regression uses the squared error
max_depth: null
max_features: sqrt  # tried at each split: log2, a count, a share, or null for all
min_samples_split: 2
min_samples_leaf: 1

_about_:
  version: 1
  methods: >-
    a random forest (Breiman, 2001) of scikit-learn (Pedregosa et al., 2011)
  search:
    n_estimators: [100, 200]
    criterion: [gini, entropy]
    max_depth: [10, 17, 20]
    max_features: [sqrt, null]
    min_samples_split: [2, 10, 40]
    min_samples_leaf: [1, 2]
