defaults:
  - _self_
  - data: simulated
  - features: null
  - model: mlp
  - protocol: loso
  - search: null
  - augment: null
  - adapt: null
  - callbacks: null
  - trainer: null
  - logger: local
  - launcher: null
  - experiment: null

# Which part of the corpus to use. These apply to every `data`.
data:
  classes: null  # labels to keep, as in [T0,T3]; null: all
  subjects: null  # subjects to keep; null: all
  exclude_subjects: []
  where: {}  # metadata to keep, as in +data.where.sex=f
  channels: null  # channels to keep; null: all
  shift: 0  # seconds to move each window later
  seconds: null  # window length; null: the corpus's own
  min_quality: null  # leave out windows in which a channel's quality, from 0 to 1, is lower
  skip_bad: false  # true: leave out and count samples that cannot be read
  # +data.allow=[length] trains despite a finding of `painnet check`, and marks the results

task: auto  # classification or regression; auto: regression for numbers on seven or more levels
class_weight: balanced  # each class counts the same; null: each sample does
subject_zscore: false  # true: z-score features within each person, the held-out one included
baseline: null  # labels of each person's baseline samples, which scale their features and are not scored
late_fusion: null  # set or channel: a model for each, weighed on inner held-out subjects
calibrate: false  # true: fit the probabilities to training subjects that are held out in turn
seed: 0

# More data
train_also: null  # finished runs whose corpora each fold also trains on, as in [runs/a,runs/b]
labels: {}  # their labels in this study's terms, as in {hurt:pain}
same_people: false  # true: a name means the same person there as here
init_from: null  # a finished run whose final network each fold starts from
init_rate: null  # share of the learning rate from there; null: 0.1, or 1 with a new head

# Scoring. A finished run is scored again under these, and its models stay.
positive: null  # the class to detect; null: of two, the one whose name says pain
permutations: 0  # studies on shuffled labels, for an exact test against chance, as in 999
learning_curve: false  # true, or sizes such as [5,10]: also score with fewer training subjects

# Networks
epochs: null  # null: 30, or more where that would be under 1,500 steps
batch_size: 64
ensemble: 1  # networks of different seeds to average in each fold
ordinal: false  # true: the classes are ordered levels
patience: null  # epochs without a better validation loss before a fold stops; null: never
validation: null  # share of training subjects to validate on; null: 0.15 with patience, else 0

# Where and how the study runs. A run resumes whatever these are.
final_model: true  # also fit one model on all subjects, for `painnet predict`
run_dir: null  # null: under runs/, named after the settings, data and code
cache_dir: null  # null: painnet's folder in your user cache
device: auto  # every GPU, else the CPU; or cpu, cuda:1, [cuda:0,cuda:1]
shard: null  # 1/4: train the first of four shares of the folds
precision: auto  # float32 or bf16; auto: bf16 for convolutions where the hardware has it
workers: null  # cores to use; null: all
stack_size: null  # folds trained at once; null: by model, device and memory
checkpoint_seconds: 3  # save at the end of an epoch once this long has passed
