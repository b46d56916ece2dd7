"""Comparing runs: the statistics against other libraries, then whole studies."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats
from statsmodels.stats.multitest import multipletests

import painnet
from painnet.analysis.comparison import compare
from painnet.cli import program as cli
from painnet.errors import PainnetError
from painnet.evaluation.intervals import holm

HOSTILE = ["=1+1 & 50% | <b>x</b>", r"[a](b) \input{c} $d_e^f$ *g* #~ `h` --"]


def cohort(rows=slice(None), numbers=False, flipped=0):
    random = np.random.default_rng(0)
    subjects, labels = np.repeat([f"S{n}" for n in range(7)], 30), np.tile([0, 1, 2], 70)
    values = random.normal(size=(210, 4)) + 0.7 * labels[:, None]
    labels = labels + random.normal(size=210) if numbers else labels
    labels[:flipped] = labels[:flipped][::-1]
    metadata = {"sample": np.arange(210)[rows]}
    return painnet.corpus_from_table(values[rows], subjects[rows], labels[rows], metadata=metadata)


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    def train(*settings, **data):
        folder = tmp_path_factory.mktemp("run")
        return painnet.train(
            *settings, f"run_dir={folder}", "workers=1", data=cohort(**data), quiet=True
        )

    return train


@pytest.fixture(scope="module")
def bayes(train):
    return train("model=naive_bayes")


@pytest.fixture(scope="module")
def linear(train):
    return train("model=logistic_regression")


def accuracies(predictions):
    right = predictions["label"] == predictions["prediction"]
    return (
        right.groupby([predictions["subject"], predictions["label"]]).mean().unstack().mean(axis=1)
    )


def corrected_t(first, second, inflation):
    """The paired t test with its variance widened: the interval's ends, and p."""
    test = stats.ttest_rel(second, first)
    mean = (second - first).mean()
    error = np.sqrt(inflation) * max(mean / test.statistic, abs(mean) / np.sqrt(7 * 6))
    return stats.t.interval(0.95, test.df, mean, error), 2 * stats.t.sf(abs(mean) / error, test.df)


def test_holm_is_statsmodels():
    p = np.random.default_rng(0).random(15).round(1) ** 3
    adjusted = holm(np.append(np.nan, p))
    np.testing.assert_allclose(adjusted, [np.nan, *multipletests(p, method="holm")[1]])


def test_two_classifiers(bayes, linear):
    comparison = compare(bayes, linear.run_dir)
    assert list(comparison.scores["run"]) == ["model=naive_bayes", "model=logistic_regression"]
    first, second = accuracies(bayes.predictions), accuracies(linear.predictions)
    pair = comparison.pairs.iloc[0]
    assert pair["difference"] == pytest.approx((second - first).mean())
    inflation = max(run.metrics["headline"]["inflation"] for run in (bayes, linear))
    ends, p = corrected_t(first, second, inflation)
    assert [pair["low"], pair["high"]] == pytest.approx(list(ends))
    assert pair["p"] == pair["p_holm"] == pytest.approx(p)
    one, other = (r.predictions["label"] != r.predictions["prediction"] for r in (bayes, linear))
    assert pair["shared_errors"] == pytest.approx((one & other).sum() / (one | other).sum())
    assert pair["by_chance"] < pair["shared_errors"]
    score = comparison.scores.iloc[0]
    reported = bayes.metrics["headline"]["interval"]
    assert [score["low"], score["high"]] == pytest.approx(reported)
    assert comparison.scores["optimistic"][int(second.mean() > first.mean())]


def test_seeds_are_grouped_and_subjects_stay_the_unit(train, bayes):
    seeds = [train("model=random_forest", "model.n_estimators=3", f"seed={n}") for n in range(3)]
    comparison = compare(seeds[0], bayes, *seeds)
    each = pd.concat([accuracies(run.predictions) for run in seeds], axis=1)
    forest = comparison.scores.iloc[0]
    assert (forest["seeds"], forest["subjects"], comparison.pairs["subjects"][0]) == (3, 7, 7)
    assert forest["seed_sd"] == pytest.approx(each.mean().std())
    assert forest["seed_sd"] > 0
    assert forest["sd"] == pytest.approx(each.mean(axis=1).std())
    assert "Seed SD" in str(compare(*seeds))
    assert compare(*seeds).pairs.empty


def test_regression(train):
    runs = [train("model=svr", f"model.C={c}", numbers=True) for c in (0.001, 1, 2)]
    headlines = [run.metrics["headline"]["value"] for run in runs]
    assert list(compare(*runs).scores["mean"]) == pytest.approx(headlines)
    comparison = compare(*runs, metric="mse")
    assert list(comparison.scores["run"]) == ["model.C=0.001", "model.C=1", "model.C=2"]
    assert comparison.scores["optimistic"].idxmax() == comparison.scores["mean"].idxmin()
    errors = [run.predictions["prediction"] - run.predictions["label"] for run in runs]
    pair = comparison.pairs.iloc[0]
    assert pair["difference"] == pytest.approx((errors[1] ** 2 - errors[0] ** 2).mean())
    assert pair["better"] > pair["worse"]
    assert pair["error_correlation"] == pytest.approx(np.corrcoef(errors[:2])[0, 1])
    expected = multipletests(comparison.pairs["p"], method="holm")[1]
    np.testing.assert_allclose(comparison.pairs["p_holm"], expected)
    assert len(compare(*runs, metric="pcc", against_first=True).pairs) == 2
    with pytest.raises(PainnetError, match="classes and the other numbers"):
        compare(runs[0], train("model=naive_bayes"))


def test_other_samples_are_explained_and_compared_on_request(train, bayes):
    fewer = train("model=logistic_regression", rows=slice(40, None))
    with pytest.raises(PainnetError, match=r"has 40 that .* all of subject S0.*--common"):
        compare(bayes, fewer)
    comparison = compare(bayes, fewer, common=True)
    np.testing.assert_allclose(comparison.by_subject.iloc[:, 0], accuracies(bayes.predictions[40:]))
    assert "170 samples of 6 subjects" in str(comparison)
    assert "folds differ" not in str(comparison)
    with pytest.raises(PainnetError, match="2 have another label"):
        compare(bayes, train("model=naive_bayes", flipped=3))
    with pytest.raises(PainnetError, match="no sample in common"):
        compare(fewer, train("model=naive_bayes", rows=slice(40)), common=True)


def test_caveats_and_other_folds_reach_every_format(train, bayes, tmp_path, capsys):
    mixed = train("model=naive_bayes", "protocol=kfold", "subject_zscore=true")
    files = [tmp_path / f"table.{suffix}" for suffix in ("md", "tex", "csv")]
    outputs = [f"--output={file}" for file in files]
    assert cli.main(["compare", str(bayes.run_dir), str(mixed.run_dir), *outputs]) == 0
    for text in capsys.readouterr().out, *(file.read_text() for file in files):
        for words in "same people are in training", "z-score", "folds differ", "optimistic":
            assert words in text
    assert list(pd.read_csv(files[2])["row"]) == ["score", "score", "difference"]


def test_names_stay_text(bayes, linear, tmp_path):
    marked = replace(bayes, metrics=bayes.metrics | {"caveats": ["Mind it."]})
    comparison = compare(marked, linear, names=HOSTILE)
    comparison.save(tmp_path / "t.csv")
    assert list(pd.read_csv(tmp_path / "t.csv")["run"][:2]) == [f"'{HOSTILE[0]}", HOSTILE[1]]
    comparison.save(tmp_path / "t.md")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "t.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert {f"A: {HOSTILE[0]}", f"B: {HOSTILE[1]}"} <= {child.content for child in inline}
    comparison.save(tmp_path / "t.tex")
    assert r"\textbackslash{}input\{c\} \$d\_e" in (tmp_path / "t.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(bayes, linear, tmp_path):
    compare(bayes, linear, names=HOSTILE).save(tmp_path / "t.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,tabularx}"
        r"\begin{document}\input{t}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_scores_on_another_corpus(bayes, linear):
    random, labels = np.random.default_rng(1), np.tile([0, 1, 2], 20)
    values, people = random.normal(size=(60, 4)) + labels[:, None], np.repeat(list("wxyz"), 15)
    other = painnet.corpus_from_table(values, people, labels)
    scored = [
        painnet.evaluate(f"run_dir={run.run_dir}", data=other, quiet=True)
        for run in (bayes, linear)
    ]
    comparison = compare(*scored)
    np.testing.assert_allclose(comparison.by_subject.iloc[:, 1], accuracies(scored[1].predictions))
    assert "on other data" in str(comparison)
    with pytest.raises(PainnetError, match="no sample in common"):
        compare(bayes, scored[0])


def test_bad_requests(bayes, linear, tmp_path):
    for runs, options, message in [
        ([bayes, bayes.run_dir], {}, "two different runs"),
        ([bayes, tmp_path], {}, "holds no run"),
        ([[bayes, linear]], {}, "one by one"),
        ([bayes, linear], {"metric": "mse"}, "Choose from: mean_recall, accuracy"),
        ([bayes, linear], {"names": ["a"]}, "2 different names"),
    ]:
        with pytest.raises(PainnetError, match=message):
            compare(*runs, **options)
    with pytest.raises(PainnetError, match=r"\.md, \.tex or \.csv"):
        compare(bayes, linear).save(tmp_path / "table.docx")
