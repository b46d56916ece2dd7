"""The tables of OpenFace and py-feat, as time series of action units and head pose."""

import math
import re
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import SignalFile, SignalSettings
from painnet.formats.signals.timestamps import even_grid
from painnet.formats.tables.sheet import Sheet, folded, read_columns

SIGNATURE = re.compile(rb"(?im)^(?=.*\bAU\d\d)(?=.*\bframe\b)(?=.*\b(success|FaceScore)\b)")

_ACTION_UNIT = re.compile(r"au\d\d(_[rc])?")
_POSE = re.compile(r"pose_[tr][xyz]|pitch|roll|yaw")
_OTHERS = ("frame", "timestamp", "approx_time", "success", "facescore")
_FRAME_RATES = (30, 25, 24, 15, 20, 10, 50, 60, 30 / 1.001, 24 / 1.001, 60 / 1.001)


def read(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    """A frame is missing where tracking failed, or where it shows several faces."""

    def kind_of(name: str) -> str | None:
        own = folded(name)
        return "au" if _ACTION_UNIT.fullmatch(own) else "motion" if _POSE.fullmatch(own) else None

    sheet = read_columns(path, data, ["frame"], lambda n: bool(kind_of(n)) or folded(n) in _OTHERS)
    fix = "Export it again."
    frames = sheet.numbers(sheet.require("frame", fix), fix)
    if not np.isfinite(frames).all():
        raise sheet.fault(int(np.isfinite(frames).argmin()), f"the frame has no number. {fix}")
    _, firsts, faces = np.unique(frames, return_index=True, return_counts=True)
    if np.mean(faces > 1) > 0.5:
        raise PainnetError(
            f"{path} has several rows for most frames. Keep one person's face in it."
        )
    tracked = sheet.numbers(sheet.find("success") or sheet.require("FaceScore", fix), fix)
    found = (tracked[firsts] > 0) & (faces == 1)
    if clock := sheet.find("timestamp"):
        times = sheet.numbers(clock, fix)[firsts]
    else:
        times = frames[firsts] / (settings.sampling_rate or _frame_rate(sheet, frames))
    if np.isnan(times).any():
        raise sheet.fault(int(firsts[np.isnan(times).argmax()]), f"the time is empty. {fix}")
    grid = even_grid(times, lambda row, message: sheet.fault(int(firsts[row]), message))
    signals = {
        name: grid.signal(np.where(found, sheet.numbers(name, fix)[firsts], np.nan), kind=kind)
        for name in sheet.columns
        if (kind := kind_of(name))
    }
    left_out = {"all others": "they are neither action units nor head pose"}
    return SignalFile(path, signals, left_out=left_out, clock=clock or "frame")


def _frame_rate(sheet: Sheet, frames: np.ndarray) -> float:
    """py-feat gives only whole seconds, which may yet single out one of the usual rates."""
    column = sheet.find("approx_time")
    cells = [
        re.fullmatch(r"(\d+):(\d\d)", cell) for cell in (sheet.text(column) if column else [""])
    ]
    seconds = np.array([60 * int(own[1]) + int(own[2]) if own else math.nan for own in cells])
    fitting = [rate for rate in _FRAME_RATES if (np.floor(frames / rate) == seconds).all()]
    if not fitting or max(fitting) > 1.002 * min(fitting):
        raise PainnetError(
            f"{sheet.path} does not show its video's frame rate. Set it with data.sampling_rate."
        )
    return fitting[0]
