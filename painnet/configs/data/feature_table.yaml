# Your own features: one table (CSV, TSV, .xlsx or Parquet) with a row for each sample.
_target_: painnet.corpora.feature_table.read
modalities: [table]
root: ??? # the table's file
subject_column: subject # who each row is from
label_column: label # a class name or a number
sample_column: sample # optional names; null numbers the samples
ignore: [] # columns that are not features; they are kept as metadata

_about_:
  version: 1
  methods: >-
    a table of features
