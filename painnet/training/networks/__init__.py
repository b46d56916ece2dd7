"""Training networks, with many folds at once in one stack."""
