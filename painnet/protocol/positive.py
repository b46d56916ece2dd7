"""Which class counts as positive: the one that means pain."""

import re
from collections.abc import Sequence

from painnet.errors import PainnetError, listed

_CALM = re.compile(
    r"\b(no|non|not|none|without|un)( ?pain|\b)|\b(kein|sans|sin)\b|(less|free)\b"
    r"|\b(rest|relax|base|control|ctrl|health|neutral|normal|calm|sham|placebo|innoc)"
    r"|\b(hc|bl|bln|np|neg|negative|false|absent|off|pre|before)\b"
)
_PAIN = re.compile(
    r"pain|schmerz|douleur|dolor|noxious|patient|stress|chronic|acute"
    r"|\b(high|severe|strong|hot|heat|case|yes|true|pos|positive|present)\b"
)
_MILD = re.compile(r"\b(low|mild|weak|warm)")


def positive_class(classes: Sequence[str] | None, chosen: str | bool | None) -> str | None:
    """Of two classes, the one whose name says pain, else the later. Of more, only a chosen one."""
    if chosen is None:
        return max(reversed(classes), key=_painfulness) if classes and len(classes) == 2 else None
    if not classes:
        raise PainnetError("positive names a class, and this is a regression. Leave it out.")
    spelling = {name.casefold(): name for name in classes}
    if (name := spelling.get(str(chosen).casefold())) is None:
        raise PainnetError(f"positive={chosen} is no class here. Use: {listed(classes, 12)}.")
    return name


def _painfulness(name: str) -> int:
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
    if _CALM.search(words):
        return -2
    return -1 if _MILD.search(words) else int(bool(_PAIN.search(words)))
