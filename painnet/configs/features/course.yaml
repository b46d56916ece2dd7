# Each channel's slope, bend and roughness through the window, at three scales.
_target_: painnet.features.physio.course.extract
modality: signals
form: table

_about_:
  version: 1
  methods: >-
    Each channel was described by its first two derivatives through the window, at several scales
    of smoothing
