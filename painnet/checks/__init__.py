"""Finding what would make a study's result false, before anything is trained."""

from painnet.checks.refusals import refuse_false_results
from painnet.checks.removals import remove_giveaways

__all__ = ["refuse_false_results", "remove_giveaways"]
