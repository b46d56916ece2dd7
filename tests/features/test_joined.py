"""Joined feature sets, of one modality or several, with a modality missing for some samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from two_modalities import RATE, write_corpus, write_signal

import painnet
from painnet.analysis.explanation import explain
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Clip, Clips, shares_of
from painnet.corpora.joining import join_modalities
from painnet.corpora.simulation import cohort as simulated
from painnet.errors import PainnetError
from painnet.features.joined import block_of, lacks
from painnet.features.physio import raw
from painnet.formats.video import Frame, Video
from painnet.protocol.preparation import prepare, read_corpus
from painnet.runs.identity import identity_of

BOTH = ["features=joined", "model=logistic_regression"]


def points(corpus, extraction, scale: float = 1, weights: str | None = None):
    """A set of the user's own, which needs windows of one length: every point is a column."""
    windows = raw.extract(corpus, extraction, 2, "amplitude", "window", {})
    values = scale * windows.values[:, 0]
    names = [f"point{i}" for i in range(values.shape[1])]
    return replace(windows, values=values, names=names, rate=None, seconds=len(names) / 2)


def prepared_of(*overrides, config_dir=None):
    settings = check(Settings, compose_settings(overrides, config_dir))
    return prepare(read_corpus(settings), settings, Reporter())


@pytest.fixture(scope="module")
def configs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("configs")
    own = {"_target_": "test_joined.points", "modality": "signals", "form": "table"}
    model = compose_settings(["model=logistic_regression"])["model"]
    del model["_name_"]
    files = {
        "features/points": own | {"scale": 1, "weights": None},
        "model/fuser": model | {"features": {"signals": ["points", "physio"], "audio": ["audio"]}},
        "experiment/slow": {"features": {"of": ["lbp"], "sets": {"lbp": {"radius": 3, "size": 9}}}},
    }
    for name, config in files.items():
        (folder / name).parent.mkdir()
        header = "# @package _global_\ndefaults:\n- override /features: joined\n"
        (folder / f"{name}.yaml").write_text(header * ("slow" in name) + yaml.dump(config))
    return str(folder)


@pytest.fixture(scope="module")
def gappy(tmp_path_factory):
    """The last person has no sound, and everybody's first two events have no signals."""
    root = tmp_path_factory.mktemp("gappy") / "data"
    return write_corpus(root, 0, lambda p, e: p == 3 and e > 1, lambda p, e: e == p % 2)


@pytest.fixture(scope="module")
def run(gappy, tmp_path_factory):
    return painnet.train(*gappy, *BOTH, f"run_dir={tmp_path_factory.mktemp('run')}", quiet=True)


def test_each_set_is_composed_as_it_is_alone():
    joined = compose_settings(["features.of=[lbp_top,physio]", "features.sets.lbp_top.radius=3"])
    sets = joined["features"]["sets"]
    assert list(sets) == ["lbp_top", "physio"]
    assert sets["physio"] == compose_settings(["features=physio"])["features"]
    alone = compose_settings(["features=lbp_top", "features.radius=3"])
    assert sets["lbp_top"] == alone["features"]


@pytest.mark.parametrize(
    ("overrides", "names"),
    [
        (["features=joined"], ["physio", "audio", "lbp_top"]),
        (["features=joined", "data.modalities=[audio]"], ["audio"]),
        (["model=fuser"], ["points", "physio"]),
        (["model=fuser", "data.modalities=[signals,audio]"], ["points", "physio", "audio"]),
        (["model=fuser", "data.modalities=[signals]"], ["points", "physio"]),
        (["model=fuser", "features.of=[lbp]"], ["lbp"]),
    ],
)
def test_the_sets_follow_from_the_model_and_the_data(configs, overrides, names):
    assert compose_settings(overrides, configs)["features"]["of"] == names


def test_an_experiment_sets_a_part_and_the_command_line_wins(configs):
    config = compose_settings(["experiment=slow", "features.sets.lbp.size=64"], configs)
    own = config["features"]["sets"]["lbp"]
    assert (own["radius"], own["size"], own["points"]) == (3, 64, 8)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["features.of=[physio,raw]"], "names raw, but only sets that give one table"),
        (["features.of=[joined]"], "names joined"),
        (["features.of=[phisio]"], "features=phisio does not exist"),
        (["features.of=[]"], "must name feature sets"),
        (["features.of=[audio]", "data.modalities=[signals]"], "needs audio data"),
        (["features.of=[lbp]", "features.sets.lbp.radios=3"], "mean features.sets.lbp.radius"),
        (["features.of=[lbp]", "features.sets.dsift.step=3"], "none of the joined sets"),
        (["features.sets.physio.filter_over=past"], "needs features=joined"),
        (["data.modalities=signals"], "must be a list"),
    ],
)
def test_bad_settings_are_named(overrides, message):
    with pytest.raises(PainnetError, match=message):
        compose_settings(overrides)


def test_blocks_hold_each_sets_own_values_from_its_own_cache_entries(gappy, tmp_path):
    cache = f"cache_dir={tmp_path}"
    alone = {n: prepared_of(*gappy, f"features={n}", cache) for n in ("audio", "physio")}
    entries = set(tmp_path.glob(f"{'?' * 32}/*.safetensors"))
    assert entries
    joined = prepared_of(*gappy, "features.of=[audio,physio]", cache)
    assert set(tmp_path.glob(f"{'?' * 32}/*.safetensors")) == entries
    features, names = joined.problem.features, joined.samples["sample"]
    assert names.tolist() == [f"0p{p}e{e}" for p, e in np.ndindex(4, 8)]
    assert [block.name for block in features.blocks] == ["audio", "physio"]
    assert "physio:eda.mean" in features.names
    for block in features.blocks:
        own, part = alone[block.name], block_of(features, block)
        has = names.isin(own.samples["sample"]).to_numpy()
        assert part.names == own.problem.features.names
        np.testing.assert_array_equal(lacks(features, block), ~has)
        np.testing.assert_array_equal(part.values[has], own.problem.features.values)


def test_missing_blocks_are_counted_and_no_sample_is_lost(run):
    left_out = pd.read_csv(run.run_dir / "left_out.csv")
    counts = left_out["unit"].value_counts()
    assert (counts["audio block"], counts["physio block"]) == (6, 4)
    assert "sample" not in counts
    assert "missing in 6 of 32 samples" in run.metrics["notes"][-1]
    assert len(run.predictions) == 32
    assert run.metrics["scores"]["accuracy"]["mean"] > 0.9


def test_choosing_subjects_and_channels_suits_every_modality(tmp_path):
    data = write_corpus(tmp_path / "data", no_audio=lambda p, e: p > 1)
    some = prepared_of(*data, *BOTH, "data.subjects=[0p1,0p3]", "data.seconds=3")
    assert lacks(some.problem.features, some.problem.features.blocks[1]).sum() == 8
    none = prepared_of(*data, *BOTH, "data.subjects=[0p2,0p3]", "data.channels=[eda]")
    assert "No chosen sample has audio, so audio is not used." in none.caveats


def test_a_plain_model_says_when_it_drops_a_block(tmp_path):
    data = write_corpus(tmp_path / "data", no_audio=lambda p, e: e < 4)
    [caveat] = [c for c in prepared_of(*data, *BOTH).caveats if "late_fusion=set" in c]
    assert "missing in 16 of 32 samples" in caveat
    assert "4 of 4 folds" in caveat
    halves = write_corpus(tmp_path / "halves", 0, lambda p, e: e < 4, lambda p, e: e > 4)
    with pytest.raises(PainnetError, match=r"physio in 12, audio in 16.*late_fusion=set"):
        prepared_of(*halves, *BOTH)


def test_stated_modalities_are_narrowed_to_those_with_files(gappy):
    config = compose_settings([*gappy, "features=joined", "data.modalities=[video,audio]"])
    assert config["features"]["of"] == ["audio"]


def test_a_clip_with_no_face_is_predicted_from_the_other_sets(tmp_path):
    cohort = ["data.people=2", "data.events=1", "data.channels=[eda]", f"run_dir={tmp_path}"]
    sets = ["features.of=[physio,lbp]", "features.sets.lbp.grid=[1,1,1]"]
    painnet.train(*cohort, *BOTH, *sets, quiet=True)
    signals, video = (simulated.read(1, 1, 5, modality) for modality in ("signals", "video"))
    black = np.zeros((96, 96, 3), np.uint8)
    frames = [Frame(step / 10, black[..., 0], lambda: black) for step in range(12)]
    blank = [Clip("", lambda: Video(lambda: iter(frames)))] * 4
    data = join_modalities(signals, replace(video, source=Clips("video", blank)))
    table = painnet.load_model(f"run_dir={tmp_path}").predict(data)
    assert table["flag"].str.contains("predicted without lbp .every frame is black").all()
    assert table["prediction"].notna().all()


def test_a_search_may_vary_a_sets_settings_under_z_scores(gappy, tmp_path):
    space = ["search=grid", "search.space.features.sets.physio.filters.eda.lowpass=[1,2]"]
    where = f"run_dir={tmp_path}"
    result = painnet.train(*gappy, *BOTH, *space, "subject_zscore=true", where, quiet=True)
    table = painnet.predict(where, *gappy, quiet=True)
    assert (table["prediction"] == result.predictions["label"]).mean() > 0.9
    assert table["flag"].str.contains("without audio").sum() == 6


def test_the_checks_cover_each_modality_and_its_absence(tmp_path):
    data = write_corpus(tmp_path / "data", no_audio=lambda p, e: e % 2 == 0 and e > 0)
    (tmp_path / "data/0p1e1.wav").write_bytes((tmp_path / "data/0p0e1.wav").read_bytes())
    with pytest.raises(PainnetError, match=r"(?s)Missing audio alone tells.*audio: .*0p1"):
        painnet.train(*data, *BOTH, f"run_dir={tmp_path / 'run'}", quiet=True)


def arrays(names=None, labels="abab", count=4):
    subjects, metadata = list("xxyy")[:count], names and {"sample": names}
    values = np.random.default_rng(0).normal(size=(count, 1, 40))
    labels = list(labels)[:count]
    return (
        painnet.corpus_from_windows(
            values, subjects, labels, rate=10, channels=["eda"], metadata=metadata
        ),
        painnet.corpus_from_table(values[:, 0], subjects, labels, metadata=metadata),
    )


def test_samples_are_matched_by_name_and_must_agree():
    signals = arrays(list("pqrs"))[0]
    joined = join_modalities(arrays(list("qtsr"), "baba")[1], signals)
    assert joined.samples["sample"].tolist() == list("pqtrs")
    assert shares_of(joined)["table"].rows.tolist() == [1, 2, 4, 3]
    with pytest.raises(PainnetError, match="Sample p has the label b in its table, but a"):
        join_modalities(signals, arrays(list("pqrs"), "baba")[1])
    with pytest.raises(PainnetError, match="only numbered"):
        join_modalities(arrays()[0], arrays(count=3)[1])


def test_corpora_given_in_python_are_joined(tmp_path):
    data = join_modalities(*arrays())
    result = painnet.train(*BOTH, f"run_dir={tmp_path}", data=data, quiet=True)
    assert "table (40 columns)" in result.metrics["notes"][-1]
    model = painnet.load_model(f"run_dir={tmp_path}")
    assert model.predict(data)["prediction"].tolist() == list("abab")
    assert model.predict(arrays()[1])["flag"].str.contains("without physio").all()


def test_the_identity_covers_each_sets_settings_weights_and_code(configs, tmp_path):
    def identity(*overrides):
        chosen = ["data.people=2", "data.events=1", "features.of=[physio,points]", *overrides]
        settings = check(Settings, compose_settings(chosen, configs))
        return identity_of(settings, read_corpus(settings))

    weights = tmp_path / "weights.bin"
    weights.write_text("old")
    first = identity(f"features.sets.points.weights='{weights}'")
    weights.write_text("new")
    assert identity(f"features.sets.points.weights='{weights}'") != first
    assert identity("features.sets.points.scale=2") != identity()
    assert first["the features.sets.points code"].startswith("source")


def test_a_joined_run_is_reproduced_and_explained_by_block(run):
    again = painnet.evaluate(f"run_dir={run.run_dir}", quiet=True)
    assert again.predictions["prediction"].tolist() == run.predictions["prediction"].tolist()
    table = explain(
        f"run_dir={run.run_dir}", "levels=[block]", "metric=log_loss", "repeats=3", quiet=True
    )
    assert set(table["name"]) == {"physio", "audio"}
    assert (table["importance"] > 0).all()


def test_new_data_is_predicted_and_scored_with_a_modality_absent(run, tmp_path):
    data = write_corpus(tmp_path / "new", 1, no_audio=lambda p, e: p == 0)
    where = f"run_dir={run.run_dir}"
    table = painnet.predict(where, *data, quiet=True)
    lacking = table["flag"].str.contains("predicted without audio")
    assert lacking.tolist() == [True] * 8 + [False] * 24
    scored = painnet.evaluate(where, *data, quiet=True)
    assert scored.metrics["subjects"] == 4
    assert scored.metrics["scores"]["accuracy"]["mean"] > 0.8
    assert any(c.startswith("8 of the scored samples lack") for c in scored.metrics["caveats"])

    listing = tmp_path / "new/samples.csv"
    pd.read_csv(listing).drop(columns=["audio", "label"]).to_csv(listing, index=False)
    without = painnet.predict(where, data[1], quiet=True)
    assert without["flag"].str.contains("predicted without audio").all()
    np.testing.assert_allclose(without["p_pain"][:8], table["p_pain"][:8])
    alone = painnet.predict(where, f"input={tmp_path / 'new/1p0e0.csv'}", quiet=True)
    assert alone["flag"].str.contains("predicted without audio").all()


def test_training_people_are_known_by_either_modality(run, gappy):
    with pytest.raises(PainnetError, match="trained on all of these people"):
        painnet.evaluate(f"run_dir={run.run_dir}", *gappy, "data.modalities=[audio]", quiet=True)


def test_files_are_conformed_for_each_set(gappy, configs, tmp_path):
    where = f"run_dir={tmp_path / 'run'}"
    narrowed = "data.modalities=[signals]"
    painnet.train(*gappy, "model=fuser", narrowed, where, config_dir=configs, quiet=True)

    def predicted(seconds, *more, rate=RATE, factor=1, points=None):
        path = tmp_path / "input.csv"
        write_signal(path, 1, np.random.default_rng(5), seconds, rate)
        (pd.read_csv(path) * [1, factor])[:points].to_csv(path, index=False)
        return painnet.predict(where, f"input={path}", *more, quiet=True)

    with pytest.raises(PainnetError, match=r"trust=\[test_joined.points\]"):
        predicted(4)
    trust = "trust=test_joined.points"
    usual, faster = predicted(4, trust), predicted(4, trust, rate=50)
    assert faster["p_pain"][0] == pytest.approx(usual["p_pain"][0], abs=0.1)
    nearly = predicted(4, trust, points=78)
    assert nearly["p_pain"][0] == pytest.approx(usual["p_pain"][0], abs=0.1)
    assert predicted(5, trust)["flag"][0] == usual["flag"][0] == ""
    assert predicted(20, trust)["start"].tolist() == list(range(0, 17, 2))
    assert "without points (shorter" in predicted(2, trust)["flag"][0]
    assert "far outside the training range in eda" in predicted(4, trust, factor=1e4)["flag"][0]
