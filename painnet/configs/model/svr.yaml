# Support vector regression. Labels on six or fewer levels need task=regression.
_target_: painnet.models.svm.SupportVectorRegression
family: estimator
form: table
kernel: linear  # or rbf, poly
C: auto  # a number; auto: chosen inside each fold, by subject
epsilon: 0.1  # errors up to this cost nothing
gamma: scale  # for rbf and poly
degree: 3  # for poly
coef0: 0.0  # for poly
