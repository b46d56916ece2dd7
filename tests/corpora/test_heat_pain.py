from collections import Counter

import numpy as np
import pandas as pd
import pytest

from painnet.corpora.public import heat_pain
from painnet.errors import PainnetError


def write_run(root, subject, session="ses-01", run=1, onsets=(600.4, 1800.6), pupil_length=3000):
    """Each trace holds its own indices, so a window shows where it was cut."""
    func = root / subject / session / "func"
    physio = root / "derivatives" / subject / session / "physio"
    files = {}
    for folder, ending, column, values in [
        (func, "events", "onset_scr", onsets),
        (physio, "scr", "scr", range(3000)),
        (physio, "eyetrack", "pupil_size", range(pupil_length)),
        (physio, "eyetrack_events", "onset_eyetrackfile", np.add(onsets, 100)),
    ]:
        folder.mkdir(parents=True, exist_ok=True)
        name = f"{subject}_{session}_task-heat_acq-te40_run-0{run}_{ending}.tsv"
        files[ending] = folder / name
        pd.DataFrame({column: values}).to_csv(files[ending], sep="\t", index=False)
        (folder / f"._{name}").write_bytes(b"\0\5\26\7")
    return files


def windows(trace):
    return np.stack([trace.values[a:b] for a, b in zip(trace.starts, trace.stops, strict=True)])


def test_a_trial_gives_the_window_before_and_from_its_onset(tmp_path):
    root = tmp_path / "ds004926"
    write_run(root, "sub-01")
    scan = write_run(root, "sub-01", "ses-02")["events"].with_name("sub-01_ses-02_physio.tsv")
    scan.symlink_to("never-downloaded")
    (root / "participants.tsv").write_text("participant_id\tage\tsex\nsub-01\t31.0\tf\n")
    corpus = heat_pain.read(str(root))

    assert corpus.samples["label"].tolist() == ["0", "1"] * 4
    run = "sub-01_ses-02_task-heat_acq-te40_run-01"
    last = corpus.samples.iloc[-1].drop(["sample", "label"]).tolist()
    assert last == ["sub-01", "ses-02", "run-01", run, 18.01, 23.01, "f", 31]
    assert corpus.samples["sample"].is_unique
    assert not corpus.left_out
    traces = corpus.source.recordings[0].load()
    starts = np.array([100, 600, 1301, 1801])[:, None]
    np.testing.assert_array_equal(windows(traces["scr"]), starts + np.arange(500))
    np.testing.assert_array_equal(windows(traces["pupil"]), starts + np.arange(100, 600))
    assert heat_pain.read(str(tmp_path)).fingerprint() == corpus.fingerprint()


def test_what_is_left_out_is_counted(tmp_path):
    write_run(tmp_path, "sub-01", onsets=(499, 2500), pupil_length=3100)
    write_run(tmp_path, "sub-01", run=2, pupil_length=2400)
    write_run(tmp_path, "sub-01", run=3)["scr"].unlink()
    dangling = write_run(tmp_path, "sub-01", run=4)["eyetrack"]
    dangling.unlink()
    dangling.symlink_to("never-downloaded")
    write_run(tmp_path, "sub-02", onsets=(600, 1599))
    corpus = heat_pain.read(str(tmp_path))
    assert len(corpus.samples) == 4
    assert Counter(item.unit for item in corpus.left_out) == {"trial": 2, "run": 3, "subject": 1}


def test_a_changed_trace_changes_the_fingerprint(tmp_path):
    trace = write_run(tmp_path, "sub-01")["scr"]
    before = heat_pain.read(str(tmp_path)).fingerprint()
    trace.write_text(trace.read_text().replace("\n700\n", "\n701\n"))
    assert heat_pain.read(str(tmp_path)).fingerprint() != before


def test_a_wrong_root_is_explained(tmp_path):
    with pytest.raises(PainnetError, match=r"data\.root=.*does not exist"):
        heat_pain.read(str(tmp_path / "absent"))
    (tmp_path / "notes.txt").touch()
    with pytest.raises(PainnetError, match=r"it holds notes\.txt.*ds004926"):
        heat_pain.read(str(tmp_path))
    write_run(tmp_path, "sub-01")["scr"].unlink()
    with pytest.raises(PainnetError, match=r"no usable run.*missing"):
        heat_pain.read(str(tmp_path))


def test_the_real_recordings_match_a_plain_reading(heat_pain_root):
    corpus = heat_pain.read(str(heat_pain_root))
    assert (len(corpus.samples), corpus.samples["subject"].nunique()) == (5920, 39)
    assert [(c.name, c.kind) for c in corpus.source.channels] == [
        ("scr", "eda"),
        ("pupil", "pupil"),
    ]
    assert sum("missing" in item.reason for item in corpus.left_out) == 4
    assert [item.name for item in corpus.left_out if item.unit == "subject"] == ["sub-13"]

    files = {path.name: path for path in heat_pain_root.rglob("*.tsv")}
    for recording in corpus.source.recordings[::15]:
        run = corpus.samples["sample"][recording.rows[0]].split("_trial")[0]
        for channel, trace, onsets in [
            ("scr", ("scr", "scr"), ("events", "onset_scr")),
            ("pupil", ("eyetrack", "pupil_size"), ("eyetrack_events", "onset_eyetrackfile")),
        ]:
            values, at = (
                pd.read_csv(files[f"{run}_{ending}.tsv"], sep="\t")[column].to_numpy()
                for ending, column in (trace, onsets)
            )
            expected = [values[round(i) - 500 : round(i) + 500] for i in at]
            found = windows(recording.load()[channel])
            np.testing.assert_allclose(found, np.reshape(expected, (-1, 500)), rtol=1e-10)
