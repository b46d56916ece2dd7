# The recommended recipe for each modality of the corpus, fused. It has nothing to tune.
_target_: painnet.models.auto.recipe
family: recipe
form: table
features:
  signals: [physio, course]
  audio: [audio, spectrum, speech_layers]
  video: [face_maps, lbp_top]
  table: [table]

_about_:
  version: 1  # also raise it with that of ridge or boosted_trees
  methods: >-
    painnet's automatic recipe, which rests on ridge regression
