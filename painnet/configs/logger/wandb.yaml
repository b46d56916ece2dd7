# Curves and results also go to Weights & Biases. Recordings, names and paths do not.
project: null  # null: WANDB_PROJECT, or else painnet
entity: null
group: null  # null: a sweep's studies form a group, and so do a study's shards
tags: []  # besides WANDB_TAGS
offline: false  # true: write under the run folder, for `wandb sync`
models: false  # true: upload the folds' models as an artifact
wait: 60  # seconds that the upload may take once training has ended
