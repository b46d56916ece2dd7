# The UNBC-McMaster shoulder pain archive: a folder of frames for each sequence.
defaults:
  - /regression@_global_
  - _self_

_target_: painnet.corpora.public.unbc.read
modalities: [video]
root: ??? # the folder that holds Images and Sequence_Labels
label: opi # observed intensity; vas, aff or sen: self-reports; pspi_max or pspi_mean: over frames
landmarks: true # align by AAM_landmarks where they exist; false: always detect the face

_about_:
  version: 1
  methods: >-
    the UNBC-McMaster shoulder pain archive (Lucey et al., 2011)
  one_cohort: true
