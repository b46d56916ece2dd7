from dataclasses import replace

import numpy as np
import pytest
from classical_problems import USEFUL, fingerprint, fit, folds_of, make_problem, settings_of
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import painnet
from painnet.config.parts import CONFIGS, about
from painnet.errors import PainnetError
from painnet.training.inner_folds import inner_folds
from painnet.training.learners import make_learner
from painnet.training.search.trials import Trials

SVM = "model=svm_rbf"
RANGES = "+search.space.model.C=log:0.01..100.0", "+search.space.model.gamma=[0.01,0.1,1]"
METHODS = {
    "grid": (SVM, "search=grid", "+search.space.model.C=[0.1,1,10]"),
    "random": (SVM, "search=random", "search.trials=4", *RANGES),
    "tpe": (SVM, "search=tpe", "search.trials=6", *RANGES),
    "network": (
        *("model=mlp", "device=cpu", "epochs=2", "search=grid", "search.folds=2"),
        "+search.space.model.hidden=[[4],[8,4]]",
    ),
}


def test_a_grid_chooses_as_grid_search_cv_does(tmp_path):
    problem = make_problem()
    learner, models = fit(settings_of(SVM, "search=grid", "class_weight=null"), problem, tmp_path)
    values, targets = problem.features.values[:, :USEFUL], problem.targets
    grid = {
        f"svc__{key}": axis for key, axis in about({"_target_": "model/svm_rbf"}).search.items()
    }
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SVC())
    for fold in folds_of(problem)[:2]:
        splits = [(f.train, f.test) for f in inner_folds(fold, problem, 5, 0)]
        search = GridSearchCV(pipeline, grid, scoring="balanced_accuracy", cv=splits, refit=False)
        search.fit(values, targets)
        scores = search.cv_results_["mean_test_score"].round(9)
        best, chosen = search.cv_results_["params"][scores.argmax()], models[fold.number].chosen
        assert chosen == {
            "model.C": best["svc__C"],
            "model.gamma": best["svc__gamma"],
            "inner_mean_recall": pytest.approx(scores.max()),
        }
        pipeline.set_params(**best).fit(values[fold.train], targets[fold.train])
        predicted = learner.predict(models[fold.number], fold.test).targets
        np.testing.assert_array_equal(predicted, pipeline.predict(values[fold.test]))


def test_inner_folds_split_the_training_subjects():
    problem = make_problem(people=9)
    outer = folds_of(problem, validation=0.2)[3]
    inner = inner_folds(outer, problem, 4, 0)
    assert sorted(np.concatenate([fold.test for fold in inner])) == sorted(outer.train)
    for fold in inner:
        assert not set(problem.subjects[fold.train]) & set(problem.subjects[fold.test])
        assert sorted([*fold.train, *fold.test]) == sorted(outer.train)


@pytest.mark.parametrize("method", METHODS)
def test_the_held_out_subject_moves_neither_choice_nor_model(method, tmp_path):
    problem, settings = make_problem(people=3), settings_of(*METHODS[method])
    values, targets = problem.features.values.copy(), problem.targets.copy()
    values[:24], targets[:24] = np.random.default_rng(1).normal(size=(24, 10)), 1 - targets[:24]
    other = replace(problem, features=replace(problem.features, values=values), targets=targets)
    first, second = (
        fit(settings, problem, tmp_path / "a")[1],
        fit(settings, other, tmp_path / "b")[1],
    )
    assert fingerprint(first[0]) == fingerprint(second[0])
    assert fingerprint(first[1]) != fingerprint(second[1])


@pytest.mark.parametrize("method", METHODS)
def test_an_interrupted_search_goes_on_to_the_same_models(method, tmp_path, monkeypatch):
    problem, settings = make_problem(people=3), settings_of(*METHODS[method], "workers=1")
    record, recorded, limit = Trials.record, [], None

    def counting(self, *arguments):
        if len(recorded) == limit:
            raise KeyboardInterrupt
        recorded.append(1)
        record(self, *arguments)

    monkeypatch.setattr(Trials, "record", counting)
    whole = fit(settings, problem, tmp_path / "whole")[1]
    total = len(recorded)
    limit = total + 2 * total // 3
    with pytest.raises(KeyboardInterrupt):
        fit(settings, problem, tmp_path / "cut")
    limit = None
    resumed = fit(settings, problem, tmp_path / "cut")[1]
    assert len(recorded) == 2 * total
    assert {n: fingerprint(m) for n, m in resumed.items()} == {
        n: fingerprint(m) for n, m in whole.items()
    }


def test_a_shard_chooses_as_the_whole_study_does(tmp_path):
    problem, settings = make_problem(), settings_of(*METHODS["tpe"])
    whole = fit(settings, problem, tmp_path / "whole")[1]
    part = fit(settings, problem, tmp_path / "part", done={0, 2, 4})[1]
    assert {n: fingerprint(m) for n, m in part.items()} == {
        n: fingerprint(whole[n]) for n in (1, 3)
    }


def test_a_search_over_features_finds_the_informative_ones(tmp_path):
    problem = make_problem(None)
    noise = np.random.default_rng(0).normal(size=(120, 10))

    def with_features(section):
        informative = section["filters"]["eda"]["lowpass"] == 2
        return problem.features if informative else replace(problem.features, values=noise)

    blind = replace(problem, features=with_features({"filters": {"eda": {"lowpass": 3}}}))
    key = "features.filters.eda.lowpass"
    settings = settings_of("model=svr", "search=grid", f"+search.space.{key}=[1,2,3]")
    learner, models = fit(settings, replace(blind, with_features=with_features), tmp_path)
    assert {model.chosen[key] for model in models.values()} == {2}
    plain, expected = fit(settings_of("model=svr"), problem)
    assert models[0].chosen["model.C"] == expected[0].chosen["model.C"]
    rows = np.arange(24)
    np.testing.assert_array_equal(
        learner.predict(models[0], rows).targets, plain.predict(expected[0], rows).targets
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+search.space.model._target_=[builtins.print]", "cannot be searched"),
        ("+search.space.features._target_=[builtins.print]", "cannot be searched"),
        ("+search.space.model.family=[network]", "cannot be searched"),
        ("+search.space.model=[{_target_:builtins.print}]", "cannot be searched"),
        ("+search.space.model.C=[{_target_:builtins.print}]", "numbers, words and lists"),
        ("+search.space.epochs=[1,2]", "cannot be searched"),
        ("+search.space.model.C=[1,-1]", "model.C=-1"),
        ("+search.space.model.C=3", "give a list"),
        ("+search.space.model.C=1..9", "grid needs a list"),
        ("search.score=mse", "does not suit"),
    ],
)
def test_a_bad_space_is_refused_before_any_fit(override, message):
    with pytest.raises(PainnetError, match=message):
        make_learner(settings_of(SVM, "search=grid", override), make_problem())


def test_a_saved_choice_cannot_name_code():
    learner = make_learner(settings_of(*METHODS["grid"]), make_problem())
    settings = learner.space.apply({"model._target_": "builtins.print", "model.C": 10})
    assert settings.model == settings_of(SVM).model | {"C": 10}


@pytest.mark.parametrize("table", ["physio", "voice"])
def test_the_usual_spaces_hold_the_papers_settings(table):
    models = [
        settings_of(f"experiment={p.stem}").model for p in CONFIGS.glob(f"experiment/{table}_*")
    ]
    assert len(models) >= 6
    for model in models:
        assert all(model[key] in axis for key, axis in about(model).search.items())


def test_a_searched_run_reports_its_choices_and_is_reproduced(tmp_path):
    folders = f"run_dir={tmp_path / 'run'}", f"cache_dir={tmp_path / 'cache'}"
    small = "data.people=3", "data.events=4"
    result = painnet.train(*small, *METHODS["network"], *folders, quiet=True)
    assert {fold["model.hidden"] for fold in result.metrics["chosen"]} <= {"[4]", "[8, 4]"}
    assert len((result.run_dir / "chosen.csv").read_text().splitlines()) == 4
    assert painnet.evaluate(*folders, quiet=True).metrics["scores"] == result.metrics["scores"]
