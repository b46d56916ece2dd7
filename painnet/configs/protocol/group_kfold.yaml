# Subjects are dealt into groups, and each group is held out in turn.
_target_: painnet.protocol.splits.group_kfold
folds: 5

_about_:
  version: 1
  methods: >-
    Subjects were dealt into {folds} groups, and each was held out in turn
