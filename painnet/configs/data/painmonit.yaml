# PainMonit. Experimental: 0 baseline, 1 warm, 2 to 5 pain. Clinical: 0 no, 1 moderate, 2 severe.
_target_: painnet.corpora.public.painmonit.read
modalities: [signals]
root: ??? # the folder that holds raw-data or np-dataset, or one above it
part: null # experimental or clinical; null: the one that root holds
source: null # raw or arrays; null: raw, or arrays where there are only those
target: heater # covas: the experimental part's ratings, 0 (none) and quarters 1 to 4

_about_:
  version: 1
  methods: >-
    the PainMonit database (Gouverneur et al., 2024)
  one_cohort: true
