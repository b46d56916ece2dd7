import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from face_files import landmarks_of, write_blended_corpus, write_sequence
from PIL import Image

from painnet import PainnetError
from painnet.cli.papers import face_table
from painnet.cli.papers.table import run_table
from painnet.config.composition import compose_settings
from painnet.core.progress import Reporter
from painnet.corpora.public import unbc
from painnet.errors import BadSample
from painnet.features.face import crops
from painnet.features.face.warping import Pose

POINTS = landmarks_of(Pose(16 + 16j, 20 + 0j))
OPR = "Sequence_Labels/OPR/042-ll042/ll042t1aaaff.txt"


@pytest.fixture
def root(tmp_path):
    pictures = [np.full((32, 32), level, np.uint8) for level in (50, 100, 150, 200)]
    write_sequence(tmp_path, "042-ll042", "ll042t1aaaff", pictures, 4, [POINTS] * 4)
    write_sequence(tmp_path, "059-fn059", "fn059t2aiaff", pictures, 0)
    return tmp_path


@pytest.mark.parametrize(
    ("label", "value"),
    {"opi": "4", "vas": "8", "aff": "12", "sen": "12", "pspi_max": "4", "pspi_mean": "1"}.items(),
)
def test_each_label_is_read(root, label, value):
    assert unbc.read(str(root), label).samples.to_numpy().tolist() == [
        ["ll042t1aaaff", "042-ll042", value],
        ["fn059t2aiaff", "059-fn059", "0"],
    ]


def test_frames_keep_their_landmarks(root):
    (root / "AAM_landmarks/042-ll042/ll042t1aaaff/ll042t1aaaff002_aam.txt").unlink()
    video = unbc.read(str(root)).source.clips[0].load()
    assert [frame.grey[0, 0] for frame in video.frames()] == [50, 100, 150, 200]
    assert np.isnan(video.landmarks[1]).all()
    np.testing.assert_allclose(video.landmarks[2], POINTS)


def test_doubled_folders_and_litter_change_nothing(root):
    before = unbc.read(str(root)).fingerprint()
    for name in ("Images", "Sequence_Labels", "AAM_landmarks"):
        (root / name).rename(root / "moved")
        (root / name).mkdir()
        (root / "moved").rename(root / name / name)
    (root / "Images/Images/042-ll042/ll042t1aaaff/._ll042t1aaaff001.png").write_text("x")
    assert unbc.read(str(root)).fingerprint() == before


def test_an_unlabelled_sequence_is_reported(root):
    (root / OPR).unlink()
    corpus = unbc.read(str(root))
    assert [(item.name, item.reason) for item in corpus.left_out] == [
        ("ll042t1aaaff", "it has no OPR label")
    ]


@pytest.mark.parametrize("text", ["", "high", "1 2", "9", "nan"])
def test_a_bad_label_is_named(root, text):
    (root / OPR).write_text(text)
    with pytest.raises(PainnetError, match=r"ll042t1aaaff\.txt"):
        unbc.read(str(root))
    assert len(unbc.read(str(root), skip_bad=True).samples) == 1


def test_bad_landmarks_and_missing_folders_are_named(root):
    (root / "AAM_landmarks/042-ll042/ll042t1aaaff/ll042t1aaaff002_aam.txt").write_text("1 2")
    with pytest.raises(BadSample, match="002_aam"):
        unbc.read(str(root)).source.clips[0].load()
    for folder in ("Sequence_Labels", "Images"):
        shutil.rmtree(root / folder)
        with pytest.raises(PainnetError, match=f"Looked for {folder}"):
            unbc.read(str(root))


def test_intensity_is_regressed_unless_the_user_says_otherwise():
    assert compose_settings(["data=unbc"])["task"] == "regression"
    assert compose_settings(["data=unbc", "task=classification"])["task"] == "classification"


def test_the_papers_table_and_figures_crop_each_clip_once(tmp_path, monkeypatch):
    corpus = write_blended_corpus(tmp_path / "unbc", people=4, levels=(0, 2, 5))
    write_sequence(corpus, "001-ab001", "ab001t9aaaff", [np.full((99, 99), 90, np.uint8)], 3)
    fewer = [replace(sweep, grids=sweep.grids[:2]) for sweep in face_table.SWEEPS]
    monkeypatch.setattr(face_table, "SWEEPS", fewer)
    cropped, crop = [], crops.crop_video
    monkeypatch.setattr(crops, "crop_video", lambda *given: cropped.append(1) or crop(*given))
    folder = tmp_path / "table"
    settings = ["data=unbc", f"data.root={corpus}", f"run_dir={folder}", f"cache_dir={tmp_path}"]

    table = run_table("face", settings, Reporter()).set_index("experiment")

    assert len(cropped) == 13
    assert len(table) == 8
    assert (table["mse"] < table["trivial_mse"]).all()
    assert table.loc["face_lbp_top_8x6x6", "pcc"] > 0.5
    left_out = pd.read_csv(folder / "face_lbp_top_8x6x6/left_out.csv")
    assert "no face" in left_out.set_index("name").loc["ab001t9aaaff", "reason"]
    grids = pd.read_csv(folder / "grids.csv", keep_default_na=False)
    assert (grids["grid"] == "nested").sum() == 4
    for _, own in grids[grids["grid"] != "nested"].groupby("descriptor"):
        assert "Best MSE: optimistic" in own.loc[own["mse"].idxmin(), "notes"]
    assert all(Image.open(folder / f"grids_{name}.png").width > 1000 for name in ("mse", "pcc"))
