_target_: painnet.runs.python_objects.estimator
family: estimator
form: table
token: ???

_about_:
  version: 1
