# SenseEmotion's processed release: 6.5 s of ECG, EMG, skin conductance and respiration.
_target_: painnet.corpora.public.senseemotion.read
modalities: [signals]
root: ??? # the folder that holds Train and Test, or one above it
classes: [T0, T3] # of T0 (no heat), T1, T2 and T3 (pain tolerance)

_about_:
  version: 1
  methods: >-
    the processed release of the SenseEmotion database (Velana et al., 2016)
  one_cohort: true
