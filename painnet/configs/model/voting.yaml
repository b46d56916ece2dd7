# An RBF SVM, logistic regression, Gaussian naive Bayes and a random forest.
_target_: painnet.models.classical.voting.Voting
family: estimator
form: table
voting: soft  # the mean probability; hard: the commonest label
C: 1.0  # the SVM's
gamma: scale
logistic_C: 1.0
n_estimators: 100  # this and the rest are the forest's
max_depth: null
max_features: sqrt
min_samples_split: 2
min_samples_leaf: 1

_about_:
  version: 1
  methods: >-
    a vote of an RBF support vector machine, logistic regression, naive Bayes and a random forest,
    after Shoukry et al., 2020
  search:
    C: [0.2, 2.0, 20.0]
    logistic_C: [0.01, 0.1, 1.0]
