import av
import numpy as np
import pytest
from face_files import write_video
from PIL import Image

from painnet.corpora.clips import video_clips
from painnet.errors import BadSample
from painnet.formats import video as video_files
from painnet.formats.sound import read_sound

NAN = float("nan")


def clip_of(path, start=NAN, end=NAN):
    return video_clips([path], np.array([start]), np.array([end]))[0]


def frames_of(path, start=NAN, end=NAN):
    return list(clip_of(path, start, end).load().frames())


def ramp(count):
    return [np.full((32, 48), 2 * index, np.uint8) for index in range(count)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov", "ts"])
def test_a_window_holds_the_frames_between_its_ends(tmp_path, suffix):
    path = write_video(tmp_path / f"a: 100%d é.{suffix}", ramp(100))
    assert len(frames_of(path)) == 100
    window = frames_of(path, 2, 3)
    np.testing.assert_allclose([f.time for f in window], np.arange(50, 75) / 25, atol=1e-3)
    np.testing.assert_allclose([f.rgb().mean() for f in window], np.arange(100, 150, 2), atol=2.5)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le"])
def test_a_phones_rotation_is_undone(tmp_path, turns, layout):
    upright = np.zeros((64, 32), np.uint8)
    upright[:16, :16] = 255
    stored = np.ascontiguousarray(np.rot90(upright, -turns))
    (frame,) = frames_of(write_video(tmp_path / "a.mp4", [stored], None, 90 * turns, layout=layout))
    np.testing.assert_array_equal(frame.grey > 128, upright > 128)
    np.testing.assert_array_equal(frame.rgb()[..., 0] > 128, upright > 128)
    np.testing.assert_allclose(frame.grey[[-1, 0], 0], frame.levels, atol=2)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mirrored_video_is_shown_as_its_matrix_says(tmp_path, degrees):
    stored = np.zeros((32, 64), np.uint8)
    stored[:16, :16] = 255
    with av.open(tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=64, height=32)
        stream.set_display_rotation(degrees, hflip=True)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "gray")) + stream.encode())
    (frame,) = frames_of(tmp_path / "a.mp4")
    np.testing.assert_array_equal(frame.grey > 128, np.rot90(stored, degrees // 90)[:, ::-1] > 128)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_picture_that_starts_late_is_on_the_clock_of_its_sound(tmp_path, suffix):
    path, click = tmp_path / f"a.{suffix}", 20_000 * (np.arange(24_000) == 16_000)
    with av.open(path, "w") as file:
        picture = file.add_stream("libx264", 25, width=32, height=32)
        sound = file.add_stream("flac", 8000, layout="mono")
        for number in range(20, 75):
            frame = av.VideoFrame.from_ndarray(
                np.full((32, 32), 255 * (number == 50), "u1"), "gray"
            )
            frame.pts = number
            file.mux(picture.encode(frame))
        frame = av.AudioFrame.from_ndarray(click.astype("i2")[None], "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        file.mux(picture.encode() + sound.encode(frame) + sound.encode())
    flash = max(frames_of(path, 1.5, 2.5), key=lambda frame: frame.grey.mean())
    assert flash.time == pytest.approx(read_sound(path).values.argmax() / 8000, abs=0.01)


def test_frames_come_in_natural_order_without_litter(tmp_path):
    for number in (10, 2, 1):
        Image.new("L", (8, 8), number).save(tmp_path / f"frame{number}.PNG")
    for litter in ("._frame1.png", ".DS_Store", "Thumbs.db"):
        (tmp_path / litter).write_text("x")
    assert [frame.grey[0, 0] for frame in frames_of(tmp_path)] == [1, 2, 10]


def test_pictures_follow_their_orientation_and_depth(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (20, 10)).save(tmp_path / "turned.jpg", exif=tags)
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert frames_of(tmp_path / "turned.jpg")[0].rgb().shape == (20, 10, 3)
    assert frames_of(tmp_path / "deep.png")[0].grey[0, 0] == 100


def test_digests_follow_content_and_window(tmp_path):
    first, same, other = (
        write_video(tmp_path / f"{i}.mp4", ramp(n)) for i, n in enumerate([5, 5, 6])
    )
    assert clip_of(first).digest == clip_of(same).digest
    assert len({clip_of(first).digest, clip_of(other).digest, clip_of(first, 0.1).digest}) == 3


@pytest.mark.parametrize("name", ["bad.mp4", "bad.png"])
@pytest.mark.parametrize("content", [b"", b"not a video"])
def test_an_unreadable_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadSample, match=name):
        frames_of(tmp_path / name)


def test_a_half_copied_video_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (75, 32, 32), np.uint8)
    path = write_video(tmp_path / "half.mkv", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(BadSample, match=r"half\.mkv"):
        frames_of(path)


@pytest.mark.parametrize(("start", "end"), [(0.5, 5), (4, NAN), (-1, 0.5)])
def test_a_window_outside_the_video_is_refused(tmp_path, start, end):
    with pytest.raises(BadSample, match="Correct start"):
        frames_of(write_video(tmp_path / "a.mp4", ramp(25)), start, end)


@pytest.mark.parametrize("limit", ["MOST_FRAMES", "MOST_PIXELS"])
def test_limits_apply_before_the_first_frame(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(video_files, limit, 10)
    with pytest.raises(BadSample, match="limit"):
        next(clip_of(write_video(tmp_path / "a.mp4", ramp(25))).load().frames())
