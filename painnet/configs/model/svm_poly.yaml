# A support vector machine with the kernel (gamma × dot product + coef0) ^ degree.
_target_: painnet.models.classical.svm.SupportVectorMachine
family: estimator
form: table
kernel: poly
C: 1.0  # auto: chosen inside each fold, by subject
gamma: scale  # a number; auto: 1 / features; scale: 1 / (features × their variance)
degree: 3
coef0: 0.0
epsilon: 0.1  # for regression: errors up to this cost nothing

_about_:
  version: 1
  methods: >-
    a support vector machine (Boser et al., 1992), solved with LIBSVM's algorithm (Chang and Lin,
    2011)
  search:
    C: [0.2, 2.0, 20.0, 200.0]
    gamma: [0.002, scale]
    degree: [2, 3]
    coef0: [0.0, 1.0]
