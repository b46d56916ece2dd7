# A support vector machine with a Gaussian kernel.
_target_: painnet.models.classical.svm.SupportVectorMachine
family: estimator
form: table
kernel: rbf
C: 1.0  # auto: chosen inside each fold, by subject
gamma: scale  # a number; auto: 1 / features; scale: 1 / (features × their variance)
epsilon: 0.1  # for regression: errors up to this cost nothing

_about_:
  version: 1
  methods: >-
    a support vector machine (Boser et al., 1992), solved with LIBSVM's algorithm (Chang and Lin,
    2011)
  search:
    C: [0.2, 2.0, 20.0, 200.0, 2000.0]
    gamma: [2.0e-05, 0.0002, 0.002, 0.02, auto]
