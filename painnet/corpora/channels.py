"""A corpus's channels, each with its kind."""

from collections.abc import Mapping

from painnet.corpora.corpus import Channel
from painnet.errors import PainnetError, listed
from painnet.formats.channel_kinds import KINDS, kind_of


def named_channels(
    rates: Mapping[str, float], kinds: Mapping[str, str] | None = None
) -> list[Channel]:
    """Channels from their names and rates. `kinds` overrides what the names imply."""
    names = {name.casefold(): name for name in rates}
    chosen = {}
    for name, kind in (kinds or {}).items():
        channel = names.get(str(name).strip().casefold())
        if channel is None:
            raise PainnetError(f"data.kinds names no channel '{name}'. Use: {listed(rates, 20)}.")
        if str(kind).lower() not in KINDS:
            raise PainnetError(f"data.kinds.{name}={kind} is no kind. Use: {', '.join(KINDS)}.")
        chosen[channel] = str(kind).lower()
    return [Channel(name, chosen.get(name) or kind_of(name), rate) for name, rate in rates.items()]
