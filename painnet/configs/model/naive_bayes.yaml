# Gaussian naive Bayes.
_target_: painnet.models.classical.naive_bayes.NaiveBayes
family: estimator
form: table
var_smoothing: 1.0e-9  # share of the largest variance that is added to each

_about_:
  version: 1
  methods: >-
    Gaussian naive Bayes
  search:
    var_smoothing: [1.0e-09, 0.001, 0.01, 0.1, 1.0]
