"""The settings of a study, checked; and calling the code that a section of them names."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from painnet.config.parts import import_path
from painnet.errors import PainnetError, listed

Section = dict[str, Any]
Share = Annotated[float, Field(ge=0, lt=1)]

USUAL_VALIDATION = 0.15  # of a fold's training subjects, where `patience` needs some
MOST_PERMUTATIONS = 100_000

# Keys that tell the study about a section. Its `_target_` never receives them.
DESCRIPTIVE_KEYS = {"_target_", "_name_", "_about_", "modality", "modalities", "form", "family"}
# Those of a network that its YAML need not list.
FURTHER_TRAINING_KEYS = (
    "schedule",
    "warmup_epochs",
    "plateau_patience",
    "plateau_factor",
    "label_smoothing",
    "softening",
    "weight_averaging",
    "accumulate",
    "loss",
)


class Checked(BaseModel):
    """Settings that reject unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Machine(Checked):
    """Where and how a study runs. None of this is part of a run's identity."""

    run_dir: str | None = None
    cache_dir: str | None = None
    device: str | list[str] = "auto"
    shard: str | None = None
    precision: Literal["auto", "float32", "bf16"] = "auto"
    half_embeddings: bool = False  # the study sets it, and its run keeps it
    workers: PositiveInt | None = None
    stack_size: PositiveInt | None = None
    checkpoint_seconds: NonNegativeFloat = 3
    final_model: bool = True
    logger: Section = {}
    launcher: Section | None = None
    published: Section | None = None

    @field_validator("device")
    @classmethod
    def _check_device(cls, device: str | list[str]) -> str | list[str]:
        text = device if isinstance(device, str) else f"[{','.join(device)},]"
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?|\[((cpu,)+|(cuda:\d+,)+)\]", text):
            raise ValueError("use auto, cpu, cuda, cuda:1, or a list such as [cuda:0,cuda:1]")
        return device

    @field_validator("shard")
    @classmethod
    def _check_shard(cls, shard: str | None) -> str | None:
        parts = re.fullmatch(r"(\d+)/(\d+)", shard or "1/1")
        if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
            raise ValueError("write it as in 1/4, the first of four, up to 4/4")
        return shard

    @property
    def first_device(self) -> str:
        return self.device if isinstance(self.device, str) else self.device[0]

    @property
    def shard_of(self) -> tuple[int, int]:
        number, count = (self.shard or "1/1").split("/")
        return int(number), int(count)


class Removals(Checked):
    """What a study takes out of its corpus, since it could give the labels away or drown them.

    The checks decide it once. The run keeps it with its settings, and so reads its data alike
    whatever later checks would find.
    """

    channels: dict[str, str] = {}  # each with why
    columns: dict[str, str] = {}
    samples: dict[str, list[int]] = {}  # rows, under why
    seconds: PositiveFloat | None = None  # to which windows are cut
    rates: dict[str, PositiveFloat] = {}  # to which channels are brought
    anti_alias: bool = True
    hum: list[str] = []  # channels that picked up the mains


class Techniques(Checked):
    """What a study may add to its method. Only those in use are part of a run's identity."""

    augment: Section | None = None
    adapt: Section | None = None
    baseline: list[str] | str | None = None
    ensemble: Annotated[int, Field(ge=1, le=100)] = 1
    ordinal: bool = False
    late_fusion: Literal["set", "channel"] | None = None
    calibrate: bool = False
    train_also: list[str] | None = None
    labels: dict[str | int, str] = {}
    same_people: bool = False
    init_from: str | None = None
    init_rate: PositiveFloat | None = None
    callbacks: Section | None = None
    trainer: Section | None = None
    removed: Removals | None = None  # the study sets it

    @field_validator("train_also", mode="before")
    @classmethod
    def _as_list(cls, runs: object) -> object:
        return [runs] if isinstance(runs, str) else runs or None


class Scoring(Checked):
    """What changes a study's scores but none of its models, and so is no part of its identity."""

    positive: StrictBool | str | None = None
    permutations: Annotated[int, Field(ge=0, le=MOST_PERMUTATIONS)] = 0
    learning_curve: StrictBool | list[Annotated[int, Field(ge=2)]] = False


class Settings(Machine, Techniques, Scoring):
    """A whole study. `configs/config.yaml` describes each key."""

    data: Section
    features: Section
    model: Section
    protocol: Section
    search: Section | None = None
    subject_zscore: bool = False
    task: Literal["auto", "classification", "regression"]
    class_weight: Literal["balanced"] | None
    epochs: PositiveInt | None
    batch_size: Annotated[int, Field(ge=2)]
    patience: PositiveInt | None
    validation: Share | None
    seed: Annotated[int, Field(ge=0, lt=2**32)]


def check[CheckedT: Checked](
    kind: type[CheckedT], values: Mapping[str, Any], group: str = ""
) -> CheckedT:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise _explain(error, group) from None


def check_section[CheckedT: Checked](
    kind: type[CheckedT], section: Section | None, group: str
) -> CheckedT:
    """A section that was chosen by name, as in `search=grid`. The name is no setting."""
    return check(kind, {k: v for k, v in (section or {}).items() if k != "_name_"}, group)


def take[CheckedT: Checked](
    kind: type[CheckedT], section: Section, group: str
) -> tuple[CheckedT, Section]:
    """Split the keys that `kind` declares from the rest of a section."""
    own = {key: value for key, value in section.items() if key in kind.model_fields}
    return check(kind, own, group), {k: v for k, v in section.items() if k not in own}


def bind(group: str, section: Section) -> "partial[Any]":
    """The section's `_target_`, given its settings once they fit its type annotations."""
    target = _resolve(group, section.get("_target_"))
    parameters = inspect.signature(target).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    try:
        hints = get_type_hints(
            target.__init__ if inspect.isclass(target) else target, include_extras=True
        )
    except (NameError, TypeError):  # annotations that exist for type checkers only
        hints = {}
    arguments = {}
    for key, value in section.items():
        if key in DESCRIPTIVE_KEYS or (key == "features" and _lists_sets(value, parameters)):
            continue
        if key not in parameters and not takes_any:
            known = listed([name for name in section if name in parameters], 20) or "none"
            raise PainnetError(f"Unknown setting {group}.{key}. Known here: {known}.")
        arguments[key] = _conform(value, hints.get(key, Any), f"{group}.{key}")
    return partial(target, **arguments)


def _lists_sets(value: object, parameters: Mapping[str, object]) -> bool:
    """A model's `features` names its usual sets, unless the model has an argument of that name."""
    return isinstance(value, dict) and "features" not in parameters


def _resolve(group: str, name: object) -> Callable[..., Any]:
    try:
        target: Callable[..., Any] = pkgutil.resolve_name(import_path(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise PainnetError(
            f"{group}._target_={name} cannot be imported ({error}). Name a function or class "
            "in an installed package or in the current folder."
        ) from None
    return target


def _conform(value: object, hint: Any, key: str) -> object:
    config = ConfigDict(
        arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )
    try:
        return TypeAdapter(tuple[hint], config=config).validate_python((value,))[0]
    except ValidationError as error:
        raise _explain(error, key, skip=1) from None


def _explain(error: ValidationError, prefix: str, skip: int = 0) -> PainnetError:
    faults = error.errors()
    first = faults[0]
    # A union adds the name of each alternative to the path, and one fault for each.
    alternatives = [f for f in faults if f["loc"][:-1] == first["loc"][:-1]]
    if len(alternatives) < 2 or any(f["input"] != first["input"] for f in alternatives):
        alternatives, path = [first], first["loc"][skip:]
    else:
        path = first["loc"][skip:-1] or first["loc"][skip:][: not prefix]
    key = ".".join(part for part in (prefix, *path) if part and isinstance(part, str))
    if first["type"] == "extra_forbidden":
        return PainnetError(f"Unknown setting {key}. `--help` lists the settings.")
    wanted = " or ".join(
        dict.fromkeys(f["msg"].removeprefix("Value error, ") for f in alternatives)
    )
    return PainnetError(f"{key}={first['input']}: {wanted.replace(' or Input should be', ', or')}.")
