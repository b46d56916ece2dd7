# Several feature sets side by side in one table, of one modality or of several.
_target_: painnet.features.joined.join
modality: any
form: table
of: null  # as in [physio,audio]; null: the model's own choice, or each modality's usual set
sets: {}  # filled with each set's settings, as in features.sets.lbp_top.radius=3

_about_:
  version: 1
