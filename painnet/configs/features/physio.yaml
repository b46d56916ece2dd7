# Hand-crafted features of each channel, and of each pair of channels.
_target_: painnet.features.physio.handcrafted.extract
modality: signals
form: table
filter_over: window  # past: forwards over the recording; recording: both ways, which sees ahead
filters:  # Butterworth corners in Hz, by kind of channel
  eda: {highpass: null, lowpass: 3, order: 4}
  ecg: {highpass: 0.5, lowpass: 40, order: 4}
  emg: {highpass: 20, lowpass: null, order: 4}
  rsp: {highpass: null, lowpass: 2, order: 4}
  bvp: {highpass: 0.5, lowpass: 8, order: 4}
  pupil: {highpass: null, lowpass: 4, order: 4}
  other: {highpass: null, lowpass: null, order: 4}

_about_:
  version: 1
  kind_versions: {bvp: 2}
  methods: >-
    Hand-crafted features described each channel and any pair of channels
