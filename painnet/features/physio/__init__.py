"""Hand-crafted features of physiological windows, listed in ``docs/signals.md``."""

from .channel import KINDS, describe
from .pair import similarity

__all__ = ["KINDS", "describe", "similarity"]
