"""Reading `key=value` as it was typed, in Hydra's grammar."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException, OverrideParseException

from painnet.config.parts import CONFIGS
from painnet.errors import PainnetError

# Taken as typed: commas, brackets and accents in a path would trip Hydra's grammar.
_PATH_KEYS = ("data.root", "run_dir", "cache_dir", "init_from")
# These name people, labels or columns. As numbers, `1_1` would be 11, and `1.10` would be 1.1.
_NAMING_KEY = re.compile(
    r"data\.(\w*subjects|classes|channels|ignore|header|\w+_column|trigger|rating|where\..+)"
    r"|protocol\.subjects|baseline|positive|train_also"
)


def expand_sweep(overrides: Sequence[str], config_dir: str | None = None) -> list[list[str]]:
    """Every combination of the values that the overrides list."""
    choices = []
    for override in overrides:
        parsed = parse(quote_text(override))
        if not parsed.is_sweep_override():
            choices.append([override])
        elif isinstance(parsed.value(), Glob):
            folders = [Path(own, parsed.key_or_group) for own in (CONFIGS, config_dir) if own]
            names = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
            if not (names := parsed.value().filter(names)):
                raise PainnetError(f"{override} matches no choice. `--help` lists them.")
            choices.append([f"{parsed.get_key_element()}={name}" for name in names])
        elif parsed.is_choice_sweep() or parsed.is_range_sweep():
            key = parsed.get_key_element()
            choices.append([f"{key}={value}" for value in parsed.sweep_string_iterator()])
        else:
            raise PainnetError(f"{override}: list the values, as in a,b,c or range(1,4).")
    return [list(combination) for combination in itertools.product(*choices)]


def override_values(overrides: Sequence[str]) -> dict[str, Any]:
    parsed = [parse(quote_text(override)) for override in overrides]
    return {
        item.key_or_group: _path_of(text) if item.key_or_group in _PATH_KEYS else item.value()
        for text, item in zip(overrides, parsed, strict=True)
    }


def dotted(nested: dict[str, Any]) -> dict[str, Any]:
    """Flatten settings to the keys that the command line uses."""

    def leaves(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict) and value:
            for key, inner in value.items():
                yield from leaves(f"{prefix}{key}.", inner)
        else:
            yield prefix[:-1], value

    return dict(leaves("", nested))


@lru_cache(maxsize=1024)
def parse(override: str) -> Any:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except (OverrideParseException, HydraException):
        raise PainnetError(
            f"Cannot read {override}. Write key=value, and put a value with spaces or "
            f"punctuation in quotes: \"key='a value'\"."
        ) from None


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _path_of(override: str) -> str | None:
    value = override.partition("=")[2]
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return None if value in ("null", "") else value


def quote_text(override: str) -> str:
    """Quote what Hydra's grammar would trip over: a path, or a name with accents."""
    key, equals, value = override.partition("=")
    if equals and key_of(override) in _PATH_KEYS:
        path = _path_of(override)
        return f"{key}=null" if path is None else f"{key}={quoted(path)}"
    if _NAMING_KEY.fullmatch(key_of(override)) and "'" not in value and '"' not in value:
        value = re.sub(r"(?<![^\[,: ])[-+.\d][\d_.eE+-]*(?=[],} ]|$)", _as_typed, value)
        override = f"{key}{equals}{value}"
    if value.isascii() or "'" in value or '"' in value:
        return override
    words = re.sub(
        r"[^][{}:,]+",
        lambda word: word[0] if word[0].isascii() else quoted(word[0].strip()),
        value,
    )
    return f"{key}={words}"


def _as_typed(number: re.Match[str]) -> str:
    return number[0] if str(parse(f"key={number[0]}").value()) == number[0] else quoted(number[0])


def quoted(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()
