import av
import numpy as np
import pytest
import soundfile

from painnet.core import file_digests as digest_memo
from painnet.corpora.clips import sound_clips
from painnet.corpora.simulation import cohort as simulated
from painnet.errors import BadSample
from painnet.formats import sound as sound_files
from painnet.formats.sound import Sound, read_sound

RATE = 48_000
TIME = np.arange(6 * RATE) / RATE
# A sweep never repeats itself, so a span that is misplaced cannot match.
SWEEP = (0.4 * np.sin(2 * np.pi * (200 * TIME + 40 * TIME**2))).astype(np.float32)
CODECS = {"mp4": "aac", "m4a": "aac", "webm": "libopus", "mkv": "flac", "mov": "pcm_s16le"}


def encode(path, codec, picture=False, delay=0, **options):
    with av.open(path, "w", options=options) as media:
        track = media.add_stream(codec, rate=RATE, layout="stereo") if codec else None
        if picture:
            video = media.add_stream("mpeg4", rate=5, width=16, height=16)
            for _ in range(30):
                media.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "u1"))))
            media.mux(video.encode())
        if track:
            frame = av.AudioFrame.from_ndarray(np.stack([SWEEP, SWEEP]), "fltp", "stereo")
            frame.rate, frame.pts = RATE, delay * RATE
            media.mux(track.encode(frame) + track.encode())
    return path


def gap(values, expected):
    assert len(values) == len(expected)
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "aiff", *CODECS])
def test_each_format_gives_the_span_asked_for(tmp_path, kind):
    path = tmp_path / f"é, take (1).{kind}"
    if kind in CODECS:
        encode(path, CODECS[kind], picture=kind in ("mp4", "mkv", "mov"))
    else:
        soundfile.write(path, np.column_stack([1.5 * SWEEP, 0.5 * SWEEP]), RATE)
    whole = read_sound(path)
    assert (whole.rate, whole.values.dtype) == (RATE, np.float32)
    assert gap(whole.values[: len(SWEEP)], SWEEP) < 0.1
    for start, end in [(0, 1), (0.25, 0.5), (3.5, 4.75), (5, 6)]:
        span = read_sound(path, start, end).values
        # Matroska stamps its packets to the millisecond.
        slack = RATE // 1000 if kind in ("webm", "mkv") and start > 1 else 0
        span = span[slack : len(span) - 2 * slack]
        firsts = round(start * RATE) + np.arange(2 * slack + 1)
        assert abs(len(span) - (end - start) * RATE) <= 4 * slack
        assert min(gap(span, SWEEP[i : i + len(span)]) for i in firsts) < 0.1
    with pytest.raises(BadSample, match="ends before 2000 s"):
        read_sound(path, 1000, 2000)
    with pytest.raises(BadSample, match="no sound from 7 s"):
        read_sound(path, 7)


def test_a_track_that_starts_late_keeps_the_pictures_clock(tmp_path):
    path = encode(tmp_path / "late.mkv", "flac", picture=True, delay=1)
    assert gap(read_sound(path, 0, 2).values, np.r_[np.zeros(RATE), SWEEP[:RATE]]) < 1e-3


def test_content_decides_the_format(tmp_path):
    path = encode(tmp_path / "browser.webm", "libopus").rename(tmp_path / "browser.wav")
    assert gap(read_sound(path, 0, 2).values, SWEEP[: 2 * RATE]) < 0.1


def test_a_wav_whose_recorder_never_wrote_its_length_is_read(tmp_path):
    path = tmp_path / "crashed.wav"
    soundfile.write(path, SWEEP, RATE)
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(4) + content[8:40] + bytes(4) + content[44:])
    assert gap(read_sound(path).values, SWEEP) < 1e-3


def test_unreadable_files_are_named(tmp_path):
    soundfile.write(tmp_path / "other.wav", SWEEP, RATE)
    soundfile.write(tmp_path / "cut.flac", SWEEP, RATE)
    soundfile.write(tmp_path / "nothing.wav", SWEEP[:0], RATE)
    soundfile.write(tmp_path / "nan.wav", SWEEP * np.nan, RATE, "FLOAT")
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:20_000])
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "text.wav").write_text("no sound here\n" * 100)
    (tmp_path / "list.ffconcat").write_text("ffconcat version 1.0\nfile other.wav\n")
    (tmp_path / "folder.wav").mkdir()
    encode(tmp_path / "mute.mp4", None, picture=True)
    paths = [path for path in tmp_path.iterdir() if path.name != "other.wav"]
    whole = np.full(len(paths), np.nan)
    for path, clip in zip(paths, sound_clips(paths, whole, whole), strict=True):
        with pytest.raises(BadSample, match=path.name):
            clip.load()


def test_an_overlong_clip_is_refused_but_its_spans_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sound_files, "MOST_HOURS", 2 / 3600)
    for path in (tmp_path / "a.wav", tmp_path / "a.mp3"):
        soundfile.write(path, SWEEP, RATE)
        assert len(read_sound(path, 4, 5).values) == RATE
        with pytest.raises(BadSample, match="may last"):
            read_sound(path)


def test_digests_follow_content_and_span_and_hash_a_file_once(tmp_path, monkeypatch):
    a, copy, other = (tmp_path / f"{name}.wav" for name in ("a", "copy", "other"))
    for path, values in [(a, SWEEP), (copy, SWEEP), (other, -SWEEP)]:
        soundfile.write(path, values, RATE)
    hashed, content = [], digest_memo._content
    monkeypatch.setattr(digest_memo, "_content", lambda p: hashed.append(p) or content(p))
    starts, ends = np.array([np.nan, 0, 0, 1, 0]), np.array([2.0, 2, 2, 2, 3])
    digests = [clip.digest for clip in sound_clips([a, copy, other, a, a], starts, ends)]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4
    assert len(hashed) == 3


@pytest.mark.parametrize("rate", [8_000, 11_025, 22_050, 32_000, 44_100, 44_101, 48_000, 96_000])
def test_resampling_keeps_tones_in_the_band_and_removes_those_above(rate):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(3 * rate) / rate).astype(np.float32)

    for hertz in (100, 0.45 * min(rate, 16_000)):
        found = Sound(tone(hertz, rate), rate).at_rate(16_000).values
        np.testing.assert_allclose(found[100:-100], tone(hertz, 16_000)[100:-100], atol=1e-3)
    if rate > 18_000:
        assert np.abs(Sound(tone(8_900, rate), rate).at_rate(16_000).values[100:-100]).max() < 5e-4
    for length in (1, 7, 40_000):
        steady = Sound(np.ones(length, np.float32), rate).at_rate(16_000).values
        np.testing.assert_allclose(steady, np.ones(-(-length * 16_000 // rate)), atol=1e-6)


def test_simulated_voices_are_seeded_and_louder_in_pain():
    corpus = simulated.read(people=3, events=10, modality="audio")
    sounds = [clip.load().values for clip in corpus.source.clips]
    again = simulated.read(people=1, events=10, modality="audio").source.clips
    np.testing.assert_array_equal(again[7].load().values, sounds[7])
    assert len({clip.digest for clip in corpus.source.clips}) == len(sounds)
    levels = corpus.samples.assign(level=[np.log(sound.std()) for sound in sounds])
    means = levels.pivot_table("level", "subject", "label")
    assert (means["T3"] > means["T0"]).all()
