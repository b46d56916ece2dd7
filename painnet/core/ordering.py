"""The order of subjects, classes and frames."""

import re


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key under which S2 comes before S10."""
    pieces = re.findall(r"([0-9]{0,18})([^0-9]*)", name)
    return [(int(digits) if digits else -1, text) for digits, text in pieces] + [(0, name)]
