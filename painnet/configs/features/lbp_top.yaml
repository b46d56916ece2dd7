# Histograms of local binary patterns on the XY, XT and YT planes, in blocks of the face clip.
_target_: painnet.features.face.feature_sets.patterns_of_faces
modality: video
form: table
three_planes: true
points: 8  # neighbours on the circle
radius: 2  # in pixels, and in frames
grid: [8, 6, 6]  # rows, columns, time segments
patterns: uniform  # 59 bins for 8 points; all: 256
square_root: true  # of each share, so that a few common patterns do not outweigh the rest
size: 128  # pixels each way in a face crop
cropped: false  # true: frames are faces already, and are only resized

_about_:
  version: 1
  methods: >-
    Blocks of each face clip were described by histograms of local binary patterns (Ojala et al.,
    2002)
  as_in: Zebarjadi and Alikhani, 2017
