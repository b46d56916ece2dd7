"""What a channel measures, which decides its filters and features."""

import re

KINDS = ("eda", "ecg", "emg", "rsp", "bvp", "pupil", "au", "motion", "level", "other")

_WORDS = {
    "eda": {"eda", "gsr", "scr"},
    "ecg": {"ecg", "ekg"},
    "emg": {"emg", "semg"},
    "rsp": {"rsp", "resp", "respiration", "respiratory"},
    "bvp": {"bvp", "ppg"},
    "pupil": {"pupil", "pupils"},
}


def kind_of(name: str) -> str:
    """The kind that a channel's name implies. Only whole words count: `screen` is not `scr`."""
    if re.fullmatch(r"(?i)AU ?\d\d?(_[rc])?", name):
        return "au"
    words = re.findall(r"[a-z]+", name.lower())
    camel_case_words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    for word in words + camel_case_words:
        for kind, spellings in _WORDS.items():
            if word.lower() in spellings:
                return kind
    return "other"
