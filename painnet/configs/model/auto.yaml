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
  most_samples: {lbp_top: 20000}
  methods: >-
    painnet's automatic recipe, which rests on ridge regression
  details:
    always: >-
      Each feature set had its own regression, and those of signals shared one. Its inputs were
      cubic polynomials of each column's rank among the training samples, or for histograms and
      sets of over 4,096 columns the columns themselves. Each fold chose the penalty by
      cross-validation on its own training subjects.
    classes: >-
      Each regression was fitted to class indicators, and its scores were turned into probabilities
      by a softmax, calibrated on training subjects that inner fits left out.
    trees: >-
      Gradient-boosted trees, by LightGBM (Ke et al., 2017), were fitted to the same table.
