_target_: painnet.runs.python_objects.corpus
modalities: ???
token: ???

_about_:
  version: 1
