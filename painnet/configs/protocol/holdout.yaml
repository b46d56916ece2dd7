# One split by subject.
_target_: painnet.protocol.splits.holdout
share: 0.2  # of the subjects, drawn by seed
subjects: null  # or name those to hold out

_about_:
  version: 1
  methods: >-
    The tested subjects were held out once, from a model of all the others
