"""What Hydra's users write by habit, the cache command, and work that cannot fit."""

import pytest
import toy

from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.overrides import expand_sweep
from painnet.core import room
from painnet.errors import PainnetError


def own_file(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return str(folder)


def test_a_glob_sweeps_over_shipped_and_own_choices(tmp_path):
    folder = own_file(tmp_path, "model/svm_mine.yaml", "defaults: [svm_rbf, _self_]")
    found = expand_sweep(["model=glob(svm_*,exclude=*poly)"], folder)
    assert found == [["model=svm_linear"], ["model=svm_mine"], ["model=svm_rbf"]]
    with pytest.raises(PainnetError, match="matches no choice"):
        expand_sweep(["model=glob(none*)"])


def test_an_experiment_may_have_a_plus():
    plain = compose_settings(["experiment=physio_mlp"])
    assert compose_settings(["+experiment=physio_mlp"]) == plain


@pytest.mark.parametrize(
    ("key", "instead"),
    [("run.dir", "run_dir"), ("sweep.dir", "run_dir"), ("sweeper.params.seed", "-m seed=")],
)
def test_hydras_own_keys_are_never_ignored(tmp_path, key, instead):
    with pytest.raises(PainnetError, match=instead):
        compose_settings([f"+hydra.{key}=1"])
    nested = "hydra: " + "".join(f"{{{part}: " for part in key.split(".")) + "'1'"
    text = f"# @package _global_\n{nested}{'}' * len(key.split('.'))}"
    with pytest.raises(PainnetError, match=instead):
        compose_settings(["experiment=mine"], own_file(tmp_path, "experiment/mine.yaml", text))


def test_a_file_with_a_shipped_name_is_not_passed_over(tmp_path):
    folder = own_file(tmp_path, "model/mlp.yaml", "dropout: 0.1")
    with pytest.raises(PainnetError, match="Rename it"):
        compose_settings([], folder)
    assert compose_settings(["model=ridge"], folder)["model"]["_name_"] == "ridge"


def test_the_cache_is_shown_and_cleared_and_nothing_else(tmp_path, capsys):
    toy.Study(tmp_path, toy.cohort(), "model=ridge").train()
    cache = tmp_path / "cache"
    kept = cache / ("0" * 32) / "thesis.docx"
    own_file(cache, kept.relative_to(cache), "mine")
    assert main(["cache", f"cache_dir={cache}"]) == 0
    assert " physio\n" in capsys.readouterr().out
    main(["cache", str(cache), "--clear", "--older-than", "1"])
    assert list(cache.glob("*/title.txt"))
    main(["cache", str(cache), "--clear"])
    assert not list(cache.glob("*/title.txt"))
    assert kept.exists()


def test_what_cannot_fit_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "free_memory", lambda: 1000)
    with pytest.raises(PainnetError, match=r"one fold on 64 samples .* needs about .* of memory"):
        toy.Study(tmp_path, toy.cohort(), "model=ridge").train()
    with pytest.raises(PainnetError, match="GB in"):
        room.require_disk(1e18, tmp_path / "not/yet", "Caching", "")
