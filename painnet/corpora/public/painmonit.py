"""PainMonit: heat in the experimental part and physiotherapy in the clinical, raw or as arrays."""

from pathlib import Path
from typing import Literal

from painnet.corpora.corpus import Corpus
from painnet.corpora.locations import existing_folder, walk, wrong_layout
from painnet.corpora.public import painmonit_arrays, painmonit_raw
from painnet.corpora.public.inventory import Inventory
from painnet.errors import PainnetError, listed

RATE = painmonit_raw.RATE
# The heater, the ratings, and the grip by which patients report pain, all give the label away.
CHANNELS = {
    "experimental": ("Bvp", "Eda_E4", "Resp", "Eda_RB", "Ecg", "Emg"),
    "clinical": ("Bvp", "Eda_E4", "Tmp", "Resp", "Eda_RB", "Bvp_RB", "Emg"),
}

_LAYOUTS = {
    ("experimental", "raw"): "raw-data/S_01-synchronised-data.csv",
    ("experimental", "arrays"): "np-dataset/y_heater.npy",
    ("clinical", "raw"): "raw-data/P01_1/P01_1.csv",
    ("clinical", "arrays"): "np-dataset/y.npy",
}
_FIX = "Point it at the unpacked PMED or PMCD, and check data.part and data.source."


def read(
    root: str,
    part: Literal["experimental", "clinical"] | None = None,
    source: Literal["raw", "arrays"] | None = None,
    target: Literal["heater", "covas"] = "heater",
    cache_dir: str | None = None,
    skip_bad: bool = False,
) -> Corpus:
    """Raw recordings are preferred: they keep what surrounds a window, and their gaps."""
    top = existing_folder(root, _FIX)
    held = {
        ("experimental", "raw"): painmonit_raw.experimental_files(top),
        ("experimental", "arrays"): _folders_with(top, "y_heater.npy"),
        ("clinical", "raw"): painmonit_raw.clinical_files(top),
        ("clinical", "arrays"): _folders_with(top, "y.npy"),
    }
    wanted = [key for key in _LAYOUTS if part in (None, key[0]) and source in (None, key[1])]
    found = [key for key in wanted if held[key]]
    if not found:
        raise wrong_layout(root, " or ".join(_LAYOUTS[key] for key in wanted), _FIX)
    if found[0][0] != found[-1][0]:
        raise PainnetError(
            f"data.root={root} holds both parts. Set data.part=experimental or data.part=clinical."
        )
    files, channels = held[found[0]], CHANNELS[found[0][0]]
    clinical = found[0][0] == "clinical"
    if clinical and target == "covas":
        raise PainnetError("data.target=covas needs the experimental part. Leave it out.")

    inventory = Inventory(cache_dir, skip_bad)
    if found[0][1] == "arrays":
        if len(files) > 1:
            raise PainnetError(f"data.root={root} holds several: {listed(files)}. Point at one.")
        folder = Path(next(iter(files)))
        painmonit_arrays.add(inventory, folder, channels, "y" if clinical else f"y_{target}", RATE)
    elif clinical:
        painmonit_raw.add_clinical(inventory, files, channels)
    else:
        painmonit_raw.add_experimental(inventory, files, channels, target)
    return inventory.corpus(root, channels, RATE)


def _folders_with(top: Path, name: str) -> dict[str, str]:
    return {folder: name for folder, _, files in walk(top) if name in files}
