"""How a methods paragraph words each choice of a setting."""

SEARCHES = {
    "grid": "a grid search",
    "random": "a random search of up to {trials} trials with Optuna (Akiba et al., 2019)",
    "tpe": "up to {trials} trials of Optuna's tree-structured Parzen estimator "
    "(Akiba et al., 2019)",
}
FILTERING = {
    "window": "within each window",
    "past": "forwards over the recording",
    "recording": "in both directions over the recording",
}
SCALING = {
    "amplitude": "Each channel of a window was centred, and divided by its mean SD in training.",
    "window": "Each channel of a window was z-scored.",
    "range": "Each channel of a window was scaled from -1 to 1 by its own extremes.",
    "paper": "Training windows were scaled to their own range, and others by the mean training "
    "extremes (Shoukry et al., 2020).",
}
CHANGES = {
    "shift": "shifts in time",
    "warp": "time warping",
    "scale": "scaling",
    "noise": "added noise",
    "channel_dropout": "channel dropout",
    "time_mask": "time masks",
    "frequency_mask": "frequency masks (SpecAugment; Park et al., 2019)",
    "mixup": "mixup (Zhang et al., 2018)",
}
