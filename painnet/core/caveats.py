"""Warnings that a result must be shown with, and that code acts on by kind, never by wording."""

from enum import StrEnum, auto
from typing import Self


class CaveatKind(StrEnum):
    SIMULATED = auto()
    MIXED_SUBJECTS = auto()
    SUBJECT_ZSCORE = auto()
    BASELINE = auto()
    ADAPTED = auto()
    FILTERS_SEE_AHEAD = auto()
    FAILED_FOLDS = auto()
    DRIFT = auto()
    DEVICES = auto()


class Caveat(str):
    """Text of a known kind, which names no person or file. A caveat in plain text may name both."""

    kind: CaveatKind

    @classmethod
    def of(cls, kind: CaveatKind, text: str) -> Self:
        caveat = cls(text)
        caveat.kind = kind
        return caveat
