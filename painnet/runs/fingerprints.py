"""A digest of a model that was defined in a notebook or script, where there is no file to read."""

import dis
import inspect
import pickle
import types
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import joblib

from painnet.core.sources import library_version, source_digest
from painnet.corpora.corpus import Corpus
from painnet.digests import digest
from painnet.errors import PainnetError

_LIBRARIES = {"builtins", "numpy", "scipy", "sklearn", "torch"}  # run.json has their versions


def fingerprint(model: object) -> str:
    """Covers the code, its settings, and the global names that the code reads."""
    return digest(list(_Description().of(model)))


def format_1_fingerprint(model: object) -> str:
    """By which a run of that format knows its model."""
    return digest(list(_Format1Description().of(model)))


class _Description:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}

    def of(self, value: Any) -> Iterator[str]:
        if value is None or isinstance(value, bool | int | float | str | bytes):
            yield repr(value)
        elif id(value) in self._seen:
            yield f"as {self._seen[id(value)][0]}"
        else:
            # Whether two equal tuples are one object is up to Python. The rest is kept alive, so
            # that no id is used again.
            if not isinstance(value, tuple | frozenset):
                self._seen[id(value)] = len(self._seen), value
            yield "("
            for part in self._parts(value):
                yield from self.of(part)
            yield ")"

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, Mapping):
            return [part for pair in value.items() for part in pair]
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, types.ModuleType):
            return [value.__name__, self._code_of(value.__name__)]
        if isinstance(value, types.CodeType):
            imported = [i.argval for i in dis.get_instructions(value) if i.opname == "IMPORT_NAME"]
            sources = [self._code_of(module) for module in imported if module]
            return [value.co_code, value.co_consts, value.co_names, sources]
        if isinstance(value, weakref.ref):  # as a recurrent layer keeps to its weights
            return [value()]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._definition(value)
        if hasattr(value, "get_params"):
            return [type(value), value.get_params(deep=False)]
        if hasattr(value, "detach"):  # a tensor
            if type(value).__name__.startswith("Uninitialized"):
                raise PainnetError(
                    "model= has lazy layers. Give a function that builds it instead."
                )
            return [digest(value.detach().cpu().double().numpy()), value.requires_grad]
        if hasattr(value, "state_dict"):
            unattached = {"_trainer": None} if "_trainer" in vars(value) else {}
            return [type(value), vars(value) | unattached]
        if isinstance(value, Corpus):
            return [value.fingerprint()]
        try:
            return [type(value), joblib.hash(value)]
        except (pickle.PicklingError, TypeError):  # its message would print the value
            raise PainnetError(
                f"model= reads a {type(value).__name__}, and painnet cannot tell if it changes. "
                "Have it read plain values instead."
            ) from None

    def _definition(self, value: Any) -> list[Any]:
        module, name = value.__module__ or "builtins", value.__qualname__
        if module.partition(".")[0] in _LIBRARIES or (module != "__main__" and "<" not in name):
            return [module, name, self._code_of(module)]
        if inspect.isclass(value):
            members = {key: own for key, own in vars(value).items() if _is_written(key, own)}
            return [value.__bases__, members]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        read = {
            n: value.__globals__[n]
            for n in self._globals_of(value.__code__)
            if n in value.__globals__
        }
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, read]

    def _globals_of(self, code: types.CodeType) -> Iterator[str]:
        """Not attributes: `bias.data` has nothing to do with a global `data`."""
        for own in _with_inner(code):
            steps = dis.get_instructions(own)
            read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            yield from (name for name in own.co_names if name in read)

    def _code_of(self, module: str) -> str:
        if module.partition(".")[0] in _LIBRARIES:
            return ""
        return library_version(module) or source_digest(module)


class _Format1Description(_Description):
    def _globals_of(self, code: types.CodeType) -> Iterator[str]:
        return (name for own in _with_inner(code) for name in own.co_names)

    def _code_of(self, module: str) -> str:
        return "" if module.partition(".")[0] in _LIBRARIES else source_digest(module)


def _is_written(key: str, member: object) -> bool:
    """By the class's author, not added by Python."""
    return inspect.isfunction(member) or not key.startswith(("__", "_abc_"))


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant)
