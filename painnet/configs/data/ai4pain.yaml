# AI4Pain: pulse wave, skin conductance, respiration and oxygen saturation, at 100 Hz.
_target_: painnet.corpora.public.ai4pain.read
modalities: [signals]
root: ??? # the folder that holds train and validation, or one above it
target: trial # the class in a trial's name; stimulus: REST counts as Baseline; pain: no_pain against pain
trial_seconds: null # how much of each trial to use; null: what 99% of trials reach, up to 10

_about_:
  version: 1
  methods: >-
    the AI4Pain 2025 corpus (Fernandez-Rojas et al., 2025)
  one_cohort: true
