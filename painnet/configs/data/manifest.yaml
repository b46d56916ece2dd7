# Your own recordings, listed in samples.csv with a row for each sample.
_target_: painnet.corpora.manifest.read
modalities: painnet.corpora.manifest.modalities # asked of the file
root: ??? # the folder that holds samples.csv, or the file itself
subject_column: subject # who each row is from
label_column: label # a class name or a number
sample_column: sample # optional names; null numbers the samples
signals_column: signals # paths of signal tables or EDF files; signals_<name> columns add more devices
audio_column: audio # paths of sound files
video_column: video # paths of videos, folders of frames or pictures
start_column: start # optional: where a window starts, in seconds
end_column: end # optional: where it ends
time_column: time # optional, in signal tables: seconds, which give the rate
sampling_rate: null # Hz, for tables with no time column; or by column: {signals_wrist: 4}
kinds: {} # for channels whose names do not say: +data.kinds.ch1=eda
ignore: [] # columns of signal tables that are not channels

_about_:
  version: 1
  methods: >-
    a collection of recordings
