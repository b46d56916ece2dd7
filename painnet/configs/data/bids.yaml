# Physiology in BIDS: each *_physio.tsv.gz, with its *_events.tsv and participants.tsv.
_target_: painnet.corpora.bids.read
modalities: [signals]
root: ??? # the folder that holds the sub-* folders
task: null # the tasks to read; null: all
label_column: label # of the events, or of the participants; if there is none, trial_type
window: null # seconds; cuts each event, or each run, into windows
step: null # seconds from one window to the next; null: the window's length
events: null # labels by event, as in {pain: heat, rest: {code: heat, offset: -5}}; null: each its own
trigger: null # a channel to take events from, in place of their file
rating: null # a channel whose mean over a window is the label
kinds: {} # for channels whose names do not say: +data.kinds.cardiac=ecg
ignore: [] # columns, or recording labels, to leave out

_about_:
  version: 1
  methods: >-
    a BIDS data set
