# Each subject is held out in turn.
_target_: painnet.protocol.splits.leave_one_subject_out

_about_:
  version: 1
  methods: >-
    Evaluation was leave-one-subject-out, in {folds} folds
