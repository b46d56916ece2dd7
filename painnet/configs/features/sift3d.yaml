# Gradient magnitude by two angles, in cuboids of the face clip.
_target_: painnet.features.face.feature_sets.sift3d_of_faces
modality: video
form: table
orientations: 8  # bins of direction within the frame
grid: [3, 3, 10]  # rows, columns, time segments
elevations: 4  # bins of tilt into time
size: 128  # pixels each way in a face crop
cropped: false  # true: frames are faces already, and are only resized

_about_:
  version: 1
  methods: >-
    Blocks of each face clip were described by histograms of 3D gradients, after 3D-SIFT
    (Scovanner et al., 2007)
  as_in: Zebarjadi and Alikhani, 2017
