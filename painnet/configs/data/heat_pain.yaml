# OpenNeuro ds004926: skin conductance and pupil size, 5 s before (0) and from (1) painful heat.
_target_: painnet.corpora.public.heat_pain.read
modalities: [signals]
root: ??? # a clone of https://github.com/OpenNeuroDatasets/ds004926, or the folder above it

_about_:
  version: 1
  methods: >-
    an open heat-pain data set (Dabbagh et al., ds004926)
  one_cohort: true
