# Dense SIFT of each frame of the face clip, averaged within time segments.
_target_: painnet.features.face.feature_sets.dsift_of_faces
modality: video
form: table
orientations: 8
grid: [4, 4, 6]  # a descriptor's rows and columns of bins, and time segments
bin_size: 8  # pixels between bins
step: 2  # bins between descriptors
size: 128  # pixels each way in a face crop
cropped: false  # true: frames are faces already, and are only resized

_about_:
  version: 1
  methods: >-
    Each face clip was described by dense SIFT (Lowe, 2004), averaged within time segments
  as_in: Zebarjadi and Alikhani, 2017
