# Ridge regression, on class indicators or on numbers.
_target_: painnet.models.classical.ridge.Ridge
family: estimator
form: table
alpha: auto  # the penalty; auto: chosen inside each fold, by subject
degree: null  # 1 to 3: fit a polynomial of each column's rank; null: a line to the column itself

_about_:
  version: 1
  methods: >-
    ridge regression
  details:
    degree: >-
      Its inputs were polynomials of each column's rank among the training samples.
    classes: >-
      It was fitted to class indicators, and its scores were turned into probabilities by a
      softmax, calibrated on training subjects that inner fits left out.
  weighs_samples: true
