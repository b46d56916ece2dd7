"""Objects reach a study by token, so that its settings stay plain data."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from painnet.config.objects import GIVEN
from painnet.config.parts import OBJECTS
from painnet.corpora.corpus import Corpus, shares_of
from painnet.errors import PainnetError


@contextmanager
def holding(
    data: Corpus | None, model: object, loss: object = None, callbacks: Sequence[object] = ()
) -> Iterator[list[str]]:
    """Hold the objects while a command runs. Yields the overrides that choose them."""
    objects: dict[str, Any] = {}
    overrides = []
    if data is not None:
        if not isinstance(data, Corpus):
            raise PainnetError(
                'data= takes a corpus, as from corpus_from_windows. Name a reader as "data=NAME".'
            )
        held = ",".join(shares_of(data))
        objects[token := data.fingerprint()] = data
        overrides += ["data=given", f"data.token='{token}'", f"data.modalities=[{held}]"]
    if model is not None:
        from painnet.runs.fingerprints import fingerprint

        is_estimator = hasattr(model, "get_params")
        if is_estimator and inspect.isclass(model):
            raise PainnetError(f"model= takes an estimator itself: {model.__name__}().")
        if not (is_estimator or callable(model)):
            raise PainnetError(
                'model= takes a network or an estimator. Name a shipped model as "model=NAME".'
            )
        objects[token := fingerprint(model)] = model
        family = "estimator" if is_estimator else "network"
        overrides += [f"model=given_{family}", f"model.token='{token}'"]
    others = {f"callbacks.given_{place}": own for place, own in enumerate(callbacks)}
    for key, own in (others | ({} if loss is None else {"model.loss": loss})).items():
        from painnet.runs.fingerprints import fingerprint

        objects[token := fingerprint(own)] = own
        overrides.append(f"{key}={{_target_:{GIVEN},token:'{token}'}}")
    earlier = dict(OBJECTS)
    OBJECTS.update(objects)
    try:
        yield overrides
    finally:
        OBJECTS.clear()
        OBJECTS.update(earlier)


def corpus(token: str, modality: str = "") -> Corpus:
    found: Corpus = _lookup(token, "data")
    share = shares_of(found).get(modality)
    return share.corpus if share else found


def estimator(token: str) -> Any:
    return _lookup(token, "model")


def network(input_shape: tuple[int, ...], outputs: int, token: str) -> Any:
    """A module is copied with its weights. A class or function builds one for this input."""
    model = _lookup(token, "model")
    if hasattr(model, "state_dict") and not inspect.isclass(model):
        return copy.deepcopy(model).cpu()
    try:
        inspect.signature(model).bind(input_shape, outputs)
    except TypeError:
        raise PainnetError(
            "model= must be a module, or take (input_shape, outputs) and return one."
        ) from None
    return model(input_shape, outputs)


def was_known_as(token: str, earlier: str) -> bool:
    """Whether format 1 gave the model that is held under `token` the `earlier` one."""
    from painnet.runs.fingerprints import format_1_fingerprint

    with suppress(PainnetError, KeyError):
        model = OBJECTS[token]
        return not isinstance(model, Corpus) and format_1_fingerprint(model) == earlier
    return False


def _lookup(token: str, role: str) -> Any:
    if token in OBJECTS:
        return OBJECTS[token]
    for own, model in OBJECTS.items():
        if role == "model" and was_known_as(own, token):
            return model
    raise PainnetError(
        f"This run's {role} was given in Python. Use it from Python, with the same {role}=."
    )
