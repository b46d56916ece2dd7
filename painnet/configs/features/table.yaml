# A feature table's own columns.
_target_: painnet.features.table.extract
modality: table
form: table

_about_:
  version: 1
  methods: >-
    The table's columns were the features
