# The 980 voice features of Shoukry et al. 2020: 14 functionals of 70 frame descriptors.
_target_: painnet.features.audio.handcrafted.extract
modality: audio
form: table
rate: null  # Hz to analyse at; null: 16,000, or the lowest in a corpus that mixes in lower rates
filter_contours: true  # detrend, band-pass and smooth each descriptor, keeping its mean

_about_:
  version: 1
  methods: >-
    Each sound was described by 14 functionals of 70 frame descriptors (MFCCs, RASTA-PLP and
    energy), after Shoukry et al., 2020
