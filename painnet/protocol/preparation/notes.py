"""Saying what a study did to its data because of its design."""

from painnet.config.settings import Removals, Settings
from painnet.core.caveats import Caveat, CaveatKind
from painnet.errors import listed


def describe_removals(removed: Removals | None) -> list[str]:
    """Whatever is left out whole is counted with the corpus."""
    if removed is None:
        return []
    lines = [
        f"The rate of {name} goes with the label, so it was brought to {rate:.4g} Hz throughout."
        for name, rate in removed.rates.items()
    ]
    if removed.hum:
        lines.append(f"Mains hum was taken out of {listed(removed.hum)}, where a window had it.")
    if removed.seconds:
        lines.append(
            f"The windows' length goes with the label, so all were cut to {removed.seconds:.4g} s."
        )
    return lines


def device_caveats(removed: Removals | None) -> list[str]:
    if removed is None or not removed.rates:
        return []
    return [
        Caveat.of(
            CaveatKind.DEVICES,
            "The classes were recorded at different rates, which were evened out. If the devices "
            "differ in other ways, such as their gain, that could explain a score.",
        )
    ]


def describe_balancing(between_people: bool, settings: Settings) -> list[str]:
    if not between_people:
        return []
    line = "Most people have one class, so each model learnt from equally many people of each."
    if settings.model.get("family", "network") == "network":
        line += " The others sat out that network, and `ensemble` gives further ones their turn."
    return [line]
