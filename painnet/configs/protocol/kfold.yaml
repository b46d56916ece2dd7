# Samples are dealt into folds whoever they belong to. This does not test on unseen people.
_target_: painnet.protocol.splits.kfold
folds: 5

_about_:
  version: 1
  splits_people: true
  methods: >-
    Samples were dealt into {folds} folds, whoever they belonged to
