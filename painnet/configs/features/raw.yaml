# Filtered windows, all channels at one rate.
_target_: painnet.features.physio.raw.extract
modality: signals
form: windows
rate: auto  # Hz; auto: 2.5 times the highest band edge; native: that of the fastest channel
scaling: amplitude  # window: z-score each window; range: its extremes to -1 and 1
filter_over: window  # past: forwards over the recording; recording: both ways, which sees ahead
filters:  # Butterworth corners in Hz, by kind of channel
  eda: {highpass: null, lowpass: 2, order: 4}
  ecg: {highpass: 0.5, lowpass: 20, order: 4}
  emg: {highpass: 20, lowpass: null, order: 4, envelope: 4}
  rsp: {highpass: null, lowpass: 2, order: 4}
  bvp: {highpass: 0.5, lowpass: 8, order: 4}
  pupil: {highpass: null, lowpass: 4, order: 4}
  other: {highpass: null, lowpass: null, order: 4}

_about_:
  version: 1
  methods: >-
    The inputs were raw windows, with all channels at one rate
