import numpy as np
import pytest
from face_files import landmarks_of, moved, portrait, real_faces, write_video
from PIL import Image
from skimage import data, feature

import painnet
from painnet.corpora.clips import video_clips
from painnet.features.face import cropping, detection
from painnet.features.face.cropping import Cropping, crop_video
from painnet.features.face.detection import find_face
from painnet.features.face.timeline import steady_frames
from painnet.features.face.tracking import Tracker
from painnet.features.face.warping import Pose, cut
from painnet.formats.video import Frame, Video

FACE = np.asarray(Image.fromarray(portrait()).convert("L"))
BLACK, WALL = np.zeros_like(FACE), data.brick()[:240, :224]
SMALL = Cropping(64)


def video_of(pictures, **settings):
    frames = [Frame(i / 25, p, lambda p=p: np.dstack([p] * 3)) for i, p in enumerate(pictures)]
    return Video(lambda: iter(frames), **settings)


def crops_of(path):
    return crop_video(video_clips([path], *np.full((2, 1), np.nan))[0].load(), SMALL).pictures


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def test_nearly_all_real_faces_are_found():
    paths = sorted(real_faces().glob("*/*.jpg"))
    poses = [find_face(np.asarray(Image.open(path).convert("L"))) for path in paths]
    found = [
        p for p in poses if p and abs(p.centre - (200 + 210j)) < 50 and 130 < abs(p.side) < 190
    ]
    assert len(paths) == 204
    assert len(found) >= 202


def test_the_cascade_agrees_with_scikit_image():
    cascade = feature.Cascade(data.lbp_frontal_face_cascade_filename())
    (box,) = cascade.detect_multi_scale(FACE, 1.1, 1, (70, 70), (130, 130))
    centre = complex(box["c"], box["r"]) + complex(box["width"], box["height"]) / 2
    pose, _ = detection._settle(FACE, Pose(centre + 5, complex(box["width"])))
    assert abs(pose.centre - centre) < 4
    assert abs(pose.side) == pytest.approx(box["width"], rel=0.1)


@pytest.mark.parametrize("scene", ["brick", "gravel", "coffee", "coins", "page", "rocket"])
def test_no_face_is_found_in_other_scenes(scene):
    assert find_face(np.asarray(Image.fromarray(getattr(data, scene)()).convert("L"))) is None


def test_cutting_matches_slicing_turning_and_averaging():
    np.testing.assert_allclose(cut(FACE, Pose(60 + 40j, 32 + 0j), 32), FACE[24:56, 44:76])
    np.testing.assert_allclose(cut(FACE, Pose(60 + 40j, 32j), 32), np.rot90(FACE[24:56, 44:76]))
    means = FACE[24:56, 44:76].reshape(8, 4, 8, 4).mean(axis=(1, 3))
    np.testing.assert_allclose(cut(FACE, Pose(60 + 40j, 32 + 0j), 8), means, atol=1e-3)


def test_tracking_follows_known_motion_to_within_a_pixel():
    tracker, middle = Tracker(), complex(*FACE.shape[::-1]) / 2
    first = tracker.follow(FACE)
    for step in range(1, 20):
        shift, degrees = step * (1.3 - 0.7j), step * 1.1
        pose = tracker.follow(moved(FACE, shift, degrees))
        turn = np.exp(-1j * np.radians(degrees))
        assert abs(pose.centre - (middle + shift + (first.centre - middle) * turn)) < 0.5
        assert abs(pose.side - first.side * turn) < 1


def test_a_face_that_jumps_is_found_again_in_the_same_crop():
    crops = crop_video(video_of([FACE, moved(FACE, 45 + 30j)]), SMALL)
    assert crops.counts.tolist() == [2, 0, 0, 0]
    assert difference(*crops.pictures) < 3


def test_black_frames_and_short_misses_are_bridged_and_counted():
    crops = crop_video(video_of([BLACK] * 7 + [FACE] * 5 + [WALL] * 2 + [FACE] * 5), SMALL)
    assert crops.counts.tolist() == [19, 7, 2, 0]
    assert len(crops.pictures) == 19
    assert max(difference(picture, crops.pictures[7]) for picture in crops.pictures) < 1


def test_a_long_gap_is_cut_and_counted():
    crops = crop_video(video_of([FACE] * 5 + [BLACK] * 40 + [FACE] * 5), SMALL)
    assert (len(crops.pictures), crops.counts.tolist()) == (10, [50, 0, 0, 40])


def test_a_clip_without_a_face_is_never_described():
    assert crop_video(video_of([WALL] * 3), SMALL) == cropping.NO_FACE
    assert crop_video(video_of([BLACK] * 3), Cropping(cropped=True)) == cropping.ALL_BLACK
    assert crop_video(video_of([FACE] + [WALL] * 3), SMALL) == cropping.MOSTLY_NO_FACE


def test_landmarks_replace_the_detector():
    pose = Pose(100 + 90j, 60 + 20j)
    landmarks = np.array([landmarks_of(pose)] * 2 + [np.zeros((66, 2))])
    crops = crop_video(video_of([WALL] * 3, landmarks=landmarks), SMALL)
    assert crops.counts.tolist() == [3, 0, 1, 0]
    assert difference(crops.pictures[0], cut(WALL, pose, 64)) < 0.5


@pytest.mark.parametrize("length", [1, 3, 40, 900])
def test_evenly_spaced_colour_frames(length):
    levels = np.linspace(30, 230, length)
    video = video_of([np.full((16, 16), level, np.uint8) for level in levels])
    pictures = crop_video(video, Cropping(16, cropped=True, colour=True, frames=5)).pictures
    assert pictures.shape == (5, 16, 16, 3)
    expected = levels[((np.arange(5) + 0.5) * length / 5).astype(int)]
    np.testing.assert_allclose(pictures[:, 0, 0, 0], expected, atol=2)


def test_the_clock_is_steady_whatever_the_timestamps():
    rounded = np.round(np.arange(300) / 30, 3)
    assert steady_frames(rounded).tolist() == list(range(300))
    assert steady_frames(np.arange(20) / 60).tolist() == list(range(0, 20, 2))
    assert steady_frames(np.array([0, 1, 2, 5, 6]) / 25).tolist() == [0, 1, 2, 2, 3, 3, 4]


def test_a_phones_video_gives_the_crops_of_a_plain_one(tmp_path):
    dimming = [np.uint8(FACE * (1 - 0.03 * max(0, index - 8))) for index in range(16)]
    plain = crops_of(write_video(tmp_path / "plain.mp4", dimming))
    kept = [0, 3, 6, *range(8, 16)]
    sideways = [np.rot90(dimming[index]).copy() for index in kept]
    phone = crops_of(write_video(tmp_path / "phone.mp4", sideways, np.array(kept) / 25, -90))
    assert plain.shape == phone.shape == (16, 64, 64)
    courses = [clip.mean(axis=(1, 2)) / clip[0].mean() for clip in (phone, plain)]
    np.testing.assert_allclose(*courses, atol=0.01)
    still = crop_video(video_of([FACE]), SMALL).pictures[0]
    assert max(difference(plain[0], phone[0]), difference(plain[0], still)) < 8


def train(tmp_path, *settings):
    places = f"run_dir={tmp_path / 'run'}", f"cache_dir={tmp_path / 'cache'}"
    return painnet.train(*settings, *places, "model=svm_linear", quiet=True)


def test_drawn_faces_show_pain(tmp_path):
    result = train(tmp_path, "data.people=5", "data.events=5", "features=sift3d")
    assert result.metrics["scores"]["accuracy"]["mean"] > 0.75
    assert Image.open(result.run_dir / "face_crops.png").width > 500


def test_smiles_are_told_from_neutral_faces(tmp_path):
    settings = "data=manifest", f"data.root={real_faces()}", "features=lbp", "protocol=group_kfold"
    assert train(tmp_path, *settings).metrics["scores"]["accuracy"]["mean"] > 0.84
