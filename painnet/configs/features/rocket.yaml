# Random convolutions of each channel, pooled in segments of the window. Meant for model=ridge.
_target_: painnet.features.physio.rocket.extract
modality: signals
form: table
kernels: 400  # shared among the channels
segments: 3
seed: 0  # of the kernels; the top-level seed does not change the features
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
    Each channel was convolved with random kernels, and described by how often each output
    exceeded a random bias in each segment, after ROCKET (Dempster et al., 2020)
