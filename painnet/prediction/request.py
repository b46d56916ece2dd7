"""The settings of `predict` and `evaluate`, and the data that they name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import PositiveFloat

from painnet.config.composition import compose_settings, modalities_held
from painnet.config.overrides import override_values
from painnet.config.settings import Checked, Machine, Section, check
from painnet.corpora.corpus import Corpus
from painnet.errors import PainnetError, listed
from painnet.prediction.model import Model
from painnet.protocol.preparation import read_data
from painnet.runs.trust import finished_run, trusted_settings

_MOVABLE = re.compile(r"features(\.sets\.[\w-]+)?\.(weights|encoder)")
_PATHS = ("input", "output", "baseline")
# What picked a part of the run's own corpus says nothing about another.
_EVERYTHING: Section = {
    "classes": None,
    "subjects": None,
    "exclude_subjects": [],
    "where": {},
    "min_quality": None,
}
_UNCUT: Section = {"channels": None, "shift": 0, "seconds": None}


class Options(Checked):
    trust: list[str] | str = []
    input: list[str] = []
    baseline: str | None = None
    output: str | None = None
    window: PositiveFloat | None = None
    step: PositiveFloat | None = None
    subject: str = ""
    labels: dict[str | int, str] = {}
    same_people: bool = False


@dataclass(frozen=True)
class Request:
    machine: Machine
    options: Options
    moved: Section  # where the features' pretrained weights lie now
    data: list[str]  # overrides

    @classmethod
    def of(cls, command: str, settings: Sequence[str], allowed: Sequence[str]) -> "Request":
        by_key: dict[str, list[str]] = {}
        for setting in settings:
            by_key.setdefault(setting.partition("=")[0].lstrip("+"), []).append(setting)
        data = [s for key, own in by_key.items() if key.split(".")[0] == "data" for s in own]
        movable = list(filter(_MOVABLE.fullmatch, by_key))
        known = {*Machine.model_fields, *movable, "trust", *allowed}
        known |= {"baseline"} if "input" in allowed else set()
        for key in by_key:
            if key not in known and key.split(".")[0] not in known & {"data"}:
                raise PainnetError(
                    f"{key} cannot be set here: {command} takes the study's settings from the "
                    "run. `--help` lists what can."
                )
        # As typed: punctuation in a path or a name would trip Hydra's grammar.
        typed = {
            key: [setting.partition("=")[2] for setting in by_key.pop(key)]
            for key in (*_PATHS, "subject", *movable)
            if key in by_key
        }
        values = override_values([s for own in by_key.values() for s in own if s not in data])
        values |= {key: own if key == "input" else own[-1] for key, own in typed.items()}
        moved = {key: values.pop(key) for key in movable}
        options = {key: values.pop(key) for key in Options.model_fields if key in values}
        return cls(check(Machine, values), check(Options, options), moved, data)

    @property
    def trusted(self) -> list[str]:
        trust = self.options.trust
        return trust if isinstance(trust, list) else [trust]

    @property
    def names_reader(self) -> bool:
        return any(setting.startswith("data=") for setting in self.data)

    @property
    def root(self) -> str | None:
        root: str | None = override_values(self.data).get("data.root")
        return root

    def may_be_own_data(self, given: Corpus | None) -> bool:
        """Whether the request is for the run's own data, though perhaps in another place."""
        if set(override_values(self.data)) - {"data.root"}:
            return False
        saved = finished_run(self.machine).settings().get("data")
        return given is None or (
            isinstance(saved, dict) and saved.get("token") == given.fingerprint()
        )

    def load_model(self, own: object) -> Model:
        return Model(self.machine, self.trusted, self.moved, own)

    def data_section(self, model: Model, choices: Sequence[str]) -> Section:
        """A named reader starts from its defaults, and `data.root=` alone from the run's settings.

        Either way, windows are moved and cut as they were in training.
        """
        overrides, trained = [*self.data, *choices], model.settings.data
        if self.names_reader or choices:
            cutting = {key: trained[key] for key in ("shift", "seconds") if trained.get(key)}
            stated = override_values(overrides)
            cutting = {key: value for key, value in cutting.items() if f"data.{key}" not in stated}
            section: Section = compose_settings(overrides)["data"] | cutting
            if "window" in section and "data.window" not in stated and trained.get("window"):
                section |= {"window": trained["window"], "step": section["step"] or trained["step"]}
        else:
            section = trusted_settings(model.run, self.machine, self.trusted).data | _EVERYTHING
            for key, value in override_values(overrides).items():
                _, name, *inner = key.split(".", 2)
                section[name] = section.get(name, {}) | {inner[0]: value} if inner else value
        held = section.get("modalities", ["signals"])
        if isinstance(held, list) and not set(model.card.modalities) & set(held):
            raise PainnetError(
                f"The model takes {listed(model.card.modalities)} data, but "
                f"data={section.get('_name_')} holds {listed(held)}."
            )
        return section


def read_for(model: Model, section: Section, labelled: bool) -> Corpus:
    """Of a model's several modalities, those that the data holds."""
    modalities = model.card.modalities
    if len(modalities) > 1:
        held = modalities_held(section)
        modalities = [name for name in modalities if name in held] or modalities
        section = section if "signals" in modalities else section | _UNCUT
    if model.settings.baseline and labelled:  # the baseline may be among the other classes
        section = section | {"classes": None}
    settings = model.settings.model_copy(update={"data": section, "baseline": None})
    corpus = read_data(settings, modalities, labelled=labelled, columns=model.card.columns)
    if corpus.samples.empty:
        raise PainnetError("No sample is left. Check data.subjects, data.classes and data.where.")
    return corpus
