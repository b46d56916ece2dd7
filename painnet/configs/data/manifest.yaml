# Your own recordings, listed in samples.csv with a row for each sample or session.
_target_: painnet.corpora.manifest.read
modalities: painnet.corpora.manifest.modalities # asked of the file
root: ??? # the folder that holds samples.csv, or the file itself
subject_column: subject # who each row is from
label_column: label # a class name or a number
sample_column: sample # optional names; null numbers the samples
signals_column: signals # paths of signal files or devices' folders; signals_<name> columns add more devices
audio_column: audio # paths of sound files
video_column: video # paths of videos, folders of frames or pictures
start_column: start # optional: where a window starts, in seconds
end_column: end # optional: where it ends
time_column: time # optional, in signal tables: the clock, which gives the rate
sampling_rate: null # Hz, for tables with no time column; or by column: {signals_wrist: 4}
kinds: {} # for channels whose names do not say: +data.kinds.ch1=eda
ignore: [] # columns of signal tables that are not channels
header: null # the columns' names, for signal tables that have none: [time,eda]
window: null # seconds; cuts each row's span, or each event's, into windows
step: null # seconds from one window to the next; null: the window's length
events: null # labels by event, as in {pain: heat, rest: {code: heat, offset: -5}}; null: each its own
trigger: null # a channel to take events from
rating: null # a channel, or a column of files, whose mean over a window is the label

_about_:
  version: 1
  methods: >-
    a collection of recordings
