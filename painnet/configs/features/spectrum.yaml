# Quantiles of each mel band's level, over the frames within 15 dB of a sound's loudest.
_target_: painnet.features.audio.spectrum.extract
modality: audio
form: table
rate: null  # Hz to analyse at; null: 16,000, or the lowest in a corpus that mixes in lower rates

_about_:
  version: 1
  methods: >-
    Each sound was described by quantiles of each mel band's level over its loudest frames
