"""Every page's commands and Python blocks are run, from top to bottom, on tiny simulated data."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import guide_files
import pandas as pd
import pytest
import yaml
from manual import PAGES, ROOT, name_of, tokens_of

import painnet
from painnet import PainnetError
from painnet.cli import program as cli
from painnet.config.composition import compose_settings
from painnet.config.overrides import dotted, expand_sweep
from painnet.config.parts import CONFIGS
from painnet.config.settings import Settings, bind, check
from painnet.training.learners import learner_name

COMMAND = re.compile(r"(?:\w+=\S+ )*(?:painnet ([a-z]+)|python (train|evaluate)\.py)( .*|$)")
STUDIES = ("train", "check", "table")  # the commands that take a study's settings
NO_STUDY = re.compile(r"--help|…|\.\.\.|(.+=)?NAME")


def words_of(line):
    """What `painnet` would be given, if this is one of its commands."""
    found = COMMAND.fullmatch(" ".join(line.removeprefix("$ ").split()))
    return found and [found[1] or found[2], *shlex.split(found[3], comments=True)]


def steps_of(page):
    """Each is a `file`, `python`, a `command` in a block, or a `mention` of one in the text."""
    file_name = None
    for token in tokens_of(page):
        if token.type == "inline":
            codes = [child.content for child in token.children if child.type == "code_inline"]
            yield from (("mention", words) for words in map(words_of, codes) if words)
            alone = re.fullmatch(r"`([^`=]+\.\w+)`", token.content)
            file_name = alone and alone[1]
        elif token.type in ("fence", "code_block"):
            if file_name:
                yield "file", (Path(file_name), token.content)
            elif token.info == "python":
                yield "python", token.content
            else:
                lines = re.split(r"\n| && ", token.content.replace("\\\n", " "))
                yield from (("command", words) for words in map(words_of, lines) if words)
            file_name = None


class Study:
    """A `train`, `check` or `table` command, with a simulated corpus for a root that is no file."""

    def __init__(self, words, corpora):
        parser = argparse.ArgumentParser()
        parser.add_argument("settings", nargs="*")
        parser.add_argument("--config-dir", "-cd")
        parser.add_argument("--rows")
        parser.add_argument("--cfg")
        self.options, self.flags = parser.parse_known_intermixed_args(words[1:])
        self.words, self.settings = words, self.options.settings
        self.rows = self._rows(self.settings.pop(0)) if words[0] == "table" else []
        self.settings = [s for s in self.settings if not s.startswith("output=")]
        root = next((s[10:] for s in self.settings if s.startswith("data.root=")), None)
        self.own_files = root not in (None, "DIR") and Path(root).exists()
        self.configs = self._composed([]) if self.own_files or not root else self._on(corpora)

    def _rows(self, table):
        if self.options.rows:
            return self.options.rows.split(",")
        folder = Path(self.options.config_dir or CONFIGS) / "experiment"
        presets = {
            path.stem: dotted(yaml.safe_load(path.read_bytes())) for path in folder.iterdir()
        }
        rows = [name for name, own in presets.items() if own.get("published.table") == table]
        assert rows, f"no table is named {table}"
        # The tests of each table run its other rows.
        return [min(rows, key=lambda name: presets[name]["published.order"])]

    def _composed(self, more):
        self.more = more
        rows = [f"experiment={','.join(self.rows)}"] * bool(self.rows)
        sweep = expand_sweep([*self.settings, *rows, *more])
        return [compose_settings(overrides, self.options.config_dir) for overrides in sweep]

    def _on(self, corpora):
        named = dict(setting.split("=", 1) for setting in self.settings)
        *others, last = corpora(named.get("data") or named["experiment"].split("_")[0])
        # Signals alone suit most commands, and let `auto` run with no download.
        for root in others if "data.modalities" not in named else ():
            try:
                return self._composed([f"data.root={root}"])
            except PainnetError:
                continue
        return self._composed([f"data.root={last}"])

    def validate(self):
        for config in self.configs:
            settings = check(Settings, config)
            learner_name(settings)
            bind("protocol", settings.protocol)
            for section in settings.features.get("sets", {"": settings.features}).values():
                bind("features", section)

    @property
    def is_offline(self):
        keys = {key.rpartition(".")[2] for c in self.configs for key in dotted(c["features"])}
        served = any(c.get("launcher") or c["logger"]["_name_"] != "local" for c in self.configs)
        return not served and not keys & {"backbone", "encoder"}

    def shrunk(self):
        smaller = [] if self.own_files else shrinking(self.configs[0])
        rows = ["--rows", ",".join(self.rows)] * bool(self.rows)
        return [*self.words, *self.more, *smaller, *rows, "workers=1"]


def shrinking(config):
    smaller = ["epochs=1"]
    if config["data"]["_name_"] == "simulated":
        smaller += ["data.people=3", "data.events=3"]
    if search := config.get("search"):
        smaller += ["search.folds=2", *["search.trials=2"] * ("trials" in search)]
    return smaller


def status_of(words):
    try:
        return cli.main(words)
    except SystemExit as stop:  # from --help, or a wrong option
        return stop.code


def in_new_process(words):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "-P", "-m", "painnet", *words], env=environment
    ).returncode


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")

    def roots(reader):
        for name, write in guide_files.WRITERS[reader].items():
            if not (folder / name).exists():
                write(folder / name)
            yield folder / name

    return roots


@pytest.fixture(scope="module")
def page_files(tmp_path_factory):
    guide_files.write_page_files(folder := tmp_path_factory.mktemp("page_files"))
    return folder


@pytest.fixture
def follow(page_files, corpora, tmp_path, monkeypatch, capsys):
    shutil.copytree(page_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    train, namespace, ran = painnet.train, {"__name__": "__main__"}, []

    def small_train(*settings, **given):
        if "data" not in given:
            study = Study(["train", *settings], corpora)
            settings = study.shrunk()[1:]
        return train(*settings, **given)

    monkeypatch.setattr(painnet, "train", small_train)

    def look_up(words):
        """The command exists, and its help knows these options and keys."""
        capsys.readouterr()
        assert status_of([words[0], "--help"]) == 0
        text = capsys.readouterr().out
        for word in words[1:]:
            if word.startswith("-") or ("=" in word and words[0] not in STUDIES):
                assert re.split("[.=]", word)[0] in text

    def command(words, for_real):
        if words[0] in STUDIES and words[1:] and not any(map(NO_STUDY.fullmatch, words)):
            study = Study(words, corpora)
            study.validate()
            words, for_real = study.shrunk() if for_real else words, for_real and study.is_offline
        if for_real and words[0] != "upload":
            # A page's first command, and a user's own parts, meet no library already loaded.
            is_own = words[0] == "train" and "--config-dir" in words
            assert (in_new_process if is_own or not ran else status_of)(words) == 0
            ran.append(words)
        else:
            look_up(words)

    def follow(steps):
        for kind, step in steps:
            try:
                if kind == "file":
                    step[0].parent.mkdir(parents=True, exist_ok=True)
                    step[0].write_text(step[1], "utf-8")
                elif kind == "python":
                    exec(step, namespace)
                else:
                    command(step, for_real=kind == "command")
            except Exception as error:
                error.add_note(f"In the {kind}: {step}")
                raise

    return follow


def the_first_study_has_its_picture_and_samples():
    assert Path("check.png").read_bytes().startswith(b"\x89PNG")
    runs = Path("runs").glob("manifest-*/predictions.csv")
    assert sorted(len(pd.read_csv(path)) for path in runs) == [6, 8]


def the_extensions_learn():
    for run in ("net", "lda"):
        predictions = pd.read_csv(f"runs/{run}/predictions.csv")
        assert (predictions["prediction"] == predictions["label"]).mean() > 0.9


OUTCOMES = {
    "docs/data.md": the_first_study_has_its_picture_and_samples,
    "docs/extending.md": the_extensions_learn,
}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page_can_be_followed(page, follow):
    follow(steps_of(page))
    if outcome := OUTCOMES.get(name_of(page)):
        outcome()


def test_commands_are_found_wherever_they_stand(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "| a |\n| - |\n| `painnet status RUN` |\n\n`x.csv`\n```csv\n1\n```\n\n"
        "```\nmake run\npython train.py 'a=b c' \\\n  seed=1  # why\n```\n"
    )
    assert list(steps_of(page)) == [
        ("mention", ["status", "RUN"]),
        ("file", (Path("x.csv"), "1\n")),
        ("command", ["train", "a=b c", "seed=1"]),
    ]
    assert all((ROOT / name) in PAGES for name in OUTCOMES)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("command", "painnet status nowhere"),
        ("command", "painnet train features=speech features.layer=-1"),
        ("mention", "painnet train model=ridge ordinal=true"),
        ("mention", "painnet train modle=ridge"),
        ("mention", "painnet compare RUN --no-such-option"),
        ("mention", "painnet forecast"),
    ],
)
def test_a_wrong_command_fails(kind, line, follow):
    with pytest.raises((AssertionError, PainnetError)):
        follow([(kind, words_of(line))])
