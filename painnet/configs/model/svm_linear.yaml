# A linear support vector machine.
_target_: painnet.models.classical.svm.SupportVectorMachine
family: estimator
form: table
kernel: linear
C: auto  # a number; auto: chosen inside each fold, by subject
epsilon: 0.1  # for regression: errors up to this cost nothing

_about_:
  version: 1
  methods: >-
    a support vector machine (Boser et al., 1992), solved with LIBSVM's algorithm (Chang and Lin,
    2011)
  search:
    C: [0.0001, 0.001, 0.01, 0.1, 1.0]
