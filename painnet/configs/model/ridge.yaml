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
