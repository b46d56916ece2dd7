# Support vector regression. Labels on six or fewer levels need task=regression.
_target_: painnet.models.classical.svm.SupportVectorRegression
family: estimator
form: table
kernel: linear  # or rbf, poly
C: auto  # a number; auto: chosen inside each fold, by subject
epsilon: 0.1  # errors up to this cost nothing
gamma: scale  # for rbf and poly
degree: 3  # for poly
coef0: 0.0  # for poly

_about_:
  version: 1
  methods: >-
    support vector regression, solved with LIBSVM's algorithm (Chang and Lin, 2011)
  search:
    epsilon: [0.01, 0.1, 0.5]
