# Logistic regression with an L2 penalty.
_target_: painnet.models.classical.logistic.LogisticRegression
family: estimator
form: table
C: 1.0  # smaller: a stronger penalty

_about_:
  version: 1
  methods: >-
    logistic regression with an L2 penalty
  search:
    C: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
