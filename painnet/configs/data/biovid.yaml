# BioVid Heat Pain, part A or B: 5.5 s of signals, or of video, for each stimulus.
_target_: painnet.corpora.public.biovid.read
modalities: [signals, video]
root: ??? # the folder that holds starting_point, or one above it
part: null # A or B; null: the one that root holds
signals: null # filtered or raw; null: filtered, or raw where only those are unpacked
classes: [0, 4] # of 0 (BL1, no heat) and 1 to 4 (PA1 to PA4, pain tolerance)

_about_:
  version: 1
  methods: >-
    the BioVid Heat Pain Database (Walter et al., 2013)
  one_cohort: true
