# The filters and scaling of Shoukry et al. 2020. Kinds that they did not record keep the defaults.
defaults:
  - raw
  - _self_

rate: native
scaling: range  # paper: other extremes for test windows, as published, which can score at chance
filter_over: recording
filters:
  eda: {lowpass: 0.2, order: 3}
  ecg: {highpass: 0.4, lowpass: 35, order: 5}
  emg: {highpass: 0.05, lowpass: 25, order: 3, envelope: null}
  rsp: {highpass: 0.2, lowpass: 0.8, order: 3}
