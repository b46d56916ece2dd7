import numpy as np
import pandas as pd
import pytest

from painnet.corpora import feature_table
from painnet.errors import PainnetError

LABELS = np.tile([0, 1, 2], 8)
NOISE = np.random.default_rng(0).normal(size=24)


@pytest.fixture
def read(tmp_path):
    def write_and_read(settings=None, index=False, **columns):
        usual = {"subject": np.repeat(["001", "1", "NA", "S4"], 6), "label": LABELS, "x": NOISE}
        pd.DataFrame(usual | columns).to_csv(tmp_path / "features.csv", index=index)
        return feature_table.read(str(tmp_path / "features.csv"), **(settings or {}))

    return write_and_read


def test_every_other_column_is_a_feature(read):
    corpus = read(y=[np.inf, *NOISE[1:]])
    assert corpus.samples["subject"].unique().tolist() == ["001", "1", "NA", "S4"]
    assert corpus.samples["sample"].is_unique
    assert corpus.source.names == ["x", "y"]
    np.testing.assert_array_equal(corpus.source.values.T, [NOISE, [np.nan, *NOISE[1:]]])


def test_columns_can_have_other_names(read):
    settings = {"subject_column": "id", "label_column": "pain", "ignore": ["subject", "label"]}
    corpus = read(settings, ID=["a", "b"] * 12, Pain=["no"] * 12 + ["yes"] * 12)
    assert corpus.samples.loc[23, ["subject", "label"]].tolist() == ["b", "yes"]
    assert corpus.samples.columns.is_unique


@pytest.mark.parametrize(
    ("label", "copy"),
    [
        (LABELS, np.array([32, 47, 44.5])[LABELS]),
        (LABELS, LABELS == 2),
        (LABELS, np.where(LABELS == 2, 1, np.nan)),
        (np.array(["none", "low", "high"])[LABELS], LABELS),
        (NOISE[::-1], np.round(3 - 10 * NOISE[::-1], 2)),
    ],
    ids=["recoding", "one-hot", "blank one-hot", "class number", "linear"],
)
def test_a_column_that_restates_the_label_is_refused(read, label, copy):
    with pytest.raises(PainnetError, match=r"'heat'.*data\.ignore=\[heat\]"):
        read(label=label, heat=copy)
    assert read({"ignore": ["Heat"]}, label=label, heat=copy).source.names == ["x"]


def test_strong_constant_and_empty_features_are_kept(read):
    corpus = read(strong=LABELS + 0.02 * NOISE, flat=1, empty=np.nan)
    assert corpus.source.names == ["x", "strong", "flat", "empty"]


def test_a_trait_is_no_copy_of_a_label_that_each_person_has_alone(read):
    read(label=np.repeat([1.5, 4, 2, 7], 6), age=np.repeat([31, 25, 60, 44], 6))


def test_a_row_index_is_left_out_and_counted(read):
    corpus = read(index=True)
    assert corpus.source.names == ["x"]
    assert [item.unit for item in corpus.left_out] == ["column"]


def test_a_text_column_must_be_ignored_and_is_then_metadata(read):
    with pytest.raises(PainnetError, match=r"line 2: 'f' in column 'sex'.*data\.ignore=\[sex\]"):
        read(sex="f")
    assert set(read({"ignore": "sex"}, sex="f").samples["sex"]) == {"f"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1", "1.0", "1,0", " 1", "0", "0.50"], ["1", "1", "1", "1", "0", "0.5"]),
        (["pain", "Pain ", "pain", "None", "no  pain", "no pain"], ["pain"] * 3 + ["None"]),
    ],
)
def test_spellings_of_one_label_are_one_label(read, written, meant):
    labels = read(label=written * 4).samples["label"]
    assert labels[: len(meant)].tolist() == meant
    assert labels.nunique() == 3


def test_a_row_with_no_label_is_left_out_and_counted(read):
    corpus = read(label=["", "NA", *LABELS[2:]])
    assert [item.name for item in corpus.left_out] == [f"features.csv, line {n}" for n in (2, 3)]
    np.testing.assert_array_equal(corpus.source.values[:, 0], NOISE[2:])


def test_samples_numbered_within_each_subject_get_unique_names(read):
    assert read(sample=list("abcdef") * 4).samples["sample"][6] == "1-a"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subject": ["S01", "s01 "] * 12}, "line 3: subject 's01' looks like 'S01' on line 2"),
        ({"subject": ["1", "1.0"] * 12}, "looks like '1'"),
        ({"subject": ["S01", ""] * 12}, "line 3: 'subject' is empty"),
        ({"subject": ["S01"] * 23 + ["Total"]}, "line 25: .*summary row"),
        ({"sample": "same"}, "line 3: sample 'same' is also on line 2"),
        ({"label": ""}, "'label' is empty"),
        ({"settings": {"label_column": "vas"}}, "no column 'vas'.*data.label_column"),
        ({"settings": {"sample_column": "trial"}}, "data.sample_column"),
        ({"settings": {"ignore": ["y"]}}, "no column 'y'.*data.ignore"),
        ({"settings": {"ignore": ["x"]}}, "no feature columns"),
    ],
)
def test_a_fault_is_named(read, arguments, message):
    with pytest.raises(PainnetError, match=message):
        read(**arguments)


def test_the_root_must_be_a_file(tmp_path):
    for root in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(PainnetError, match=r"data\.root="):
            feature_table.read(str(root))
