"""Another corpus's labels, in a model's own terms."""

import pandas as pd

from painnet.errors import PainnetError, listed
from painnet.formats.tables.numerals import number_in
from painnet.formats.tables.sheet import folded


def known_labels(
    labels: pd.Series, classes: list[str] | None, renamed: dict[str | int, str]
) -> pd.Series:
    """As the model spells them, and missing where it has no such label."""
    meant = {folded(str(theirs)): ours for theirs, ours in renamed.items()}
    spelling = {folded(name): name for name in classes or ()}
    if classes and (wrong := [name for name in meant.values() if folded(name) not in spelling]):
        raise PainnetError(f"labels names {listed(wrong)}. The model knows {listed(classes, 12)}.")

    def known(label: str) -> str | float | None:
        label = meant.get(folded(label), label)
        return spelling.get(folded(label)) if classes else number_in(label)

    found = labels.map(known)
    if found.isna().all():
        theirs = sorted(labels.unique())
        raise PainnetError(
            f"The data's labels are {listed(theirs)}, but the model predicts "
            f"{listed(classes or ['numbers'], 12)}. Say which is which, as in "
            f"'labels={{{theirs[0]}:{(classes or ['0'])[0]}}}'."
        )
    return found
