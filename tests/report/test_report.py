import html
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.text import Text
from report_runs import HOSTILE, hostile_run, made_up_run
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_auc_score

import painnet
from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.parts import CONFIGS, with_id
from painnet.config.settings import Settings, check
from painnet.protocol import preparation
from painnet.report import figures, fonts, style
from painnet.report.breakdowns import break_down
from painnet.report.citations import REFERENCES, cited_in
from painnet.report.diagnostics import diagnose
from painnet.report.methods import methods_paragraph
from painnet.report.page import redraw_report, write_report
from painnet.report.record import Record
from painnet.runs.folder import RunFolder

PEOPLE = [f"S{number}" for number in range(12)]
TINY = ["data.people=4", "data.events=4"]


def text_of(run):
    page = (run.path / "report.html").read_text("utf-8")
    return html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S))


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return Record.of(made_up_run(tmp_path_factory.mktemp("binary"), PEOPLE, ["0", "1"]))


@pytest.fixture
def small(tmp_path):
    return made_up_run(tmp_path, PEOPLE[:3], None)


def test_a_study_writes_its_report_and_figures(tmp_path, monkeypatch):
    monkeypatch.setenv("PAINNET_REPORT", "full")
    settings = [*TINY, "epochs=3", "patience=2", f"run_dir={tmp_path}"]
    result = painnet.train(*settings, quiet=True)
    text = text_of(RunFolder(tmp_path))
    assert f"{100 * result.metrics['scores']['accuracy']['mean']:.1f}%" in text
    assert "The data is simulated." in text and "stopped early after 2 epochs" in text
    for name in ("subjects", "confusion", "roc", "calibration", "learning_curves"):
        assert (tmp_path / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (tmp_path / "figures" / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert str(tmp_path) not in text


def test_a_search_is_reported_by_what_the_folds_chose(tmp_path):
    search = ["model=logistic_regression", "search=grid", "+search.space.model.C=[0.01,7]"]
    painnet.train(*TINY, *search, f"run_dir={tmp_path}", quiet=True)
    assert main(["report", str(tmp_path), "--page-only"]) == 0
    text = text_of(RunFolder(tmp_path))
    assert "[C = searched]" in text and "chose model.C by a grid search" in text
    for value, count in pd.read_csv(tmp_path / "chosen.csv")["model.C"].value_counts().items():
        assert f"{value:g} in {count}" in text
    assert "inner_accuracy" not in text and not (tmp_path / "figures").exists()


def test_the_command_refuses_what_is_no_finished_run(small, tmp_path, capsys):
    assert main(["report", str(tmp_path / "nothing")]) == 1
    (small.path / "predictions.csv").unlink()
    assert main(["report", str(small.path)]) == 1
    assert re.search("holds no run.*predictions.csv is missing", capsys.readouterr().err, re.S)


def test_the_switch_skips_the_files_or_everything(small, monkeypatch):
    write_report(small)
    assert not (small.path / "report.html").exists()
    monkeypatch.setenv("PAINNET_REPORT", "page")
    write_report(small)
    assert "Predicted against true" in text_of(small) and not (small.path / "figures").exists()


def test_a_figure_that_fails_loses_neither_results_nor_page(small, monkeypatch, caplog):
    monkeypatch.setenv("PAINNET_REPORT", "page")
    monkeypatch.setattr(figures, "subjects", lambda record: 1 / 0)
    write_report(small)
    assert "results are saved" in caplog.text and "division by zero" in caplog.text
    assert "could not be drawn" in text_of(small) and small.finished
    assert main(["report", str(small.path), "--page-only"]) == 1


@pytest.mark.parametrize("count", [2, 4])
def test_diagnostics_match_scikit_learn(tmp_path, count):
    classes = [f"c{number}" for number in range(count)]
    record = Record.of(made_up_run(tmp_path, PEOPLE, classes))
    found, table = diagnose(record), record.predictions
    assert (found.confusion == confusion_matrix(table["label"], table["prediction"])).all()
    for name in classes:
        area = roc_auc_score(table["label"] == name, table[f"p_{name}"])
        assert found.curves[name].auroc == pytest.approx(area)
    pair = (table["label"] == "c1", table["p_c1"])
    if count > 2:
        pair = (table["label"] == table["prediction"], table.filter(like="p_").max(axis=1))
    expected = calibration_curve(*pair, n_bins=10, strategy="quantile")
    unweighted = record.metrics | {"priors": {str(n): [1 / count] * count for n in range(12)}}
    found = diagnose(replace(record, metrics=unweighted))
    np.testing.assert_allclose(found.calibration[["observed", "stated"]].T, expected)


def test_breakdowns_count_each_subject_once_and_skip_identifiers(tmp_path):
    def metadata(table):
        person, row = table["fold"], table.index.to_numpy()
        return {
            "sex": np.array(["f", "m", ""])[person % 3],
            "age": 8 + 3 * person,
            "arm": np.where(row % 24 <= person, "left", "right"),  # unequal within subjects
            "onset": row * 1.5,
            "name": [f"Person {number}" for number in person],
            "file": np.array(["a/x.wav", "a/y.wav"])[row % 2],
            "site": "Ulm",
        }

    record = Record.of(made_up_run(tmp_path, PEOPLE, ["0", "1"], metadata=metadata))
    columns, skipped = break_down(record)
    assert skipped == ["onset", "name", "file", "site"]
    assert [group.name for group in columns["sex"]] == ["f", "m", "(not recorded)"]
    assert [group.name for group in columns["age"]] == ["8 to 17", "20 to 29", "32 to 41"]
    table = record.predictions[record.samples["arm"] == "left"]
    hits = table["label"] == table["prediction"]
    recalls = hits.groupby([table["subject"], table["label"]]).mean().unstack()
    left = columns["arm"][0]
    assert sorted(left.scores) == pytest.approx(sorted(recalls.mean(axis=1))) and left.samples == 78
    assert left.value == pytest.approx(recalls.mean().mean())
    assert left.interval[0] < left.value < left.interval[1]


def test_the_page_holds_importance_but_no_faces_or_paths(tmp_path):
    root = "/home/Jane Doe/ward 7"
    lost = [
        {"unit": "sample", "name": "/mnt/secret/a.wav", "reason": f"{root}/b.wav is empty"},
        {"unit": "sample", "name": "c", "reason": r"Cannot read C:\Users\secret\c.wav"},
    ]
    overrides = ["data=unbc", f"data.root={root}", "model=vgg16_bilstm"]
    overrides += ["features.weights=/opt/secret/vgg.safetensors"]
    run = made_up_run(tmp_path, PEOPLE[:3], None, overrides=overrides, left_out=lost)
    redraw_report(run)
    for name in ("face_crops.png", "figures/importance_channels.png"):
        shutil.copy(tmp_path / "figures" / "subjects.png", tmp_path / name)
    (tmp_path / "figures" / "importance_link.png").symlink_to(tmp_path / "face_crops.png")
    redraw_report(run, files=False)
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 3
    text = text_of(run)
    assert not re.search("secret|Jane|ward 7", text)
    assert all(name in text for name in ("a.wav", "b.wav is empty", "c.wav", "vgg.safetensors"))


@pytest.mark.parametrize("people, classes", [(100, 5), (200, 60), (2, 12)])
def test_labels_fit_and_never_overlap(tmp_path, people, classes):
    subjects = [f"participant with a long name {number}" for number in range(people)]
    names = [f"a rather long class name {number}" for number in range(classes)]
    record = Record.of(made_up_run(tmp_path, subjects, names, each=1 + 120 // people))
    found = diagnose(record)
    with style.drawing():
        drawn = [figures.subjects(record)]
        drawn += [draw(record, found) for draw in (figures.confusion, figures.roc)]
        for figure in drawn:
            style.png(figure, 100)
            assert figure.get_suptitle() == "The data is simulated."
            labels = [text for text in figure.findobj(Text) if "…" in text.get_text()]
            boxes = [text.get_window_extent() for text in labels if text.get_visible()]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes)
            assert all(figure.bbox.contains(*box.min) for box in boxes)
            assert all(figure.bbox.contains(*box.max) for box in boxes)
    named = {text.get_text() for axes in drawn[0].axes for text in axes.texts}
    assert len(named) == (people if people <= figures.MOST_NAMED_SUBJECTS else 0)


def test_a_letter_without_a_font_becomes_its_code(monkeypatch):
    assert style.short("Jörg Боль") == "Jörg Боль"
    monkeypatch.setattr(fonts, "_family_with", lambda letter: None)
    assert style.short("痛\x00") == r"\u75db\x00"


def methods_under(record, *overrides, **sections):
    settings = (compose_settings(overrides, None) if overrides else record.settings) | sections
    return methods_paragraph(replace(record, settings=settings))


def test_every_shipped_part_has_its_own_words_and_references(binary):
    cited = set()
    for group in ("data", "features", "model", "protocol", "search", "augment"):
        for path in Path(CONFIGS, group).glob("*.yaml"):
            section = yaml.safe_load(path.read_bytes())
            if "_target_" not in section and group not in ("search", "augment"):
                continue  # a variant of another
            text = methods_under(binary, **{group: {"folds": 5} | with_id(section)})
            assert not re.search(r"user-supplied|[{}]|None|\?\?\?", text), path
            names = re.findall(r"[A-Z][\w-]+(?: et al\.| and [A-Z]\w+)?, (?:\d{4}|ds\d+)", text)
            assert set(names) <= set(REFERENCES)
            cited |= set(cited_in(text))
    assert cited == set(REFERENCES.values())


def test_methods_follow_the_settings(binary):
    share = preparation._validation(check(Settings, compose_settings(["patience=3"], None)))
    assert f"set aside {share:.0%}" in methods_under(binary, "patience=3")
    text = methods_under(binary, "model=svr", "search=tpe")
    assert "C = auto" in text and "chose C by cross" in text and "chose model.epsilon by" in text
    text = methods_under(binary, "model=svm_linear", "search=grid")
    assert "C = searched" in text and "chose C by cross" not in text
    text = methods_under(binary, "model=svm_rbf", "model.C=2", "protocol=kfold")
    assert "[kernel = rbf; C = 2; gamma = scale]" in text
    assert "leave-one" not in text and "Adam" not in text
    text = methods_under(binary, "model=cnn1d", "features=raw_paper", "model.optimizer=sgd")
    assert "both directions" in text and "stochastic gradient" in text and "Kingma" not in text
    text = methods_under(binary, "augment=table", "augment.mixup=0", "ensemble=3", "calibrate=true")
    assert "added noise" in text and "mixup" not in text
    assert "3 models of different seeds" in text and "temperature scaling" in text
    text = methods_under(binary, "model=ridge", "late_fusion=channel", "adapt=fine_tune")
    assert "chose alpha by" in text and "Late fusion" in text and "also fitted on up to" in text
    text = methods_under(binary, "model=auto")
    assert "Late fusion" not in text and "Adam" not in text
    shares = {"chosen": [{"fold": 0, "audio: share": 0.6, "signals: share": 0.4}]}
    fused = replace(binary, metrics=binary.metrics | shares)
    assert "Late fusion" in methods_under(fused, "model=auto")
    assert "adapt" not in methods_under(binary, "adapt=fine_tune", "adapt.use=false")
    text = methods_under(binary, model={"_name_": "mlp", "_target_": "lab.Net", "depth": 3})
    assert "a user-supplied network, lab.Net [depth = 3]" in text and "Shoukry" not in text


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if path is None:
        pytest.skip("needs chromium on PATH")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{name}" for name in quiet]
        yield driver.chromium.launch(executable_path=path, args=flags)


def test_in_a_browser_names_stay_text_and_nothing_is_requested(browser, tmp_path):
    run = hostile_run(tmp_path / "run")
    redraw_report(run)
    saved = {path.stem for path in (run.path / "figures").iterdir()}
    assert saved == {
        "subjects",
        "confusion",
        "roc",
        "precision_recall",
        "calibration",
        "breakdowns",
    }
    alone = Path(shutil.copy(run.path / "report.html", tmp_path))
    # Without its security policy, so that the escaping itself is what is tested.
    page = browser.new_page(bypass_csp=True, offline=True, viewport={"width": 380, "height": 700})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    for summary in page.locator("summary").all():
        summary.click()
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert page.title() == "mlp on simulated: painnet report"
    assert page.locator("script").count() == 0
    assert set(HOSTILE) <= set(page.locator("tbody th").all_text_contents())
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
