#!/usr/bin/env bash
# Every GPU test and benchmark, on simulated data, with no downloads.
set -u
cd "$(dirname "$0")/.." || exit
python="${PYTHON:-python}"
"$python" -c 'import sys, torch
torch.cuda.is_available() or sys.exit("torch sees no GPU.")
print(torch.cuda.get_device_name(), "with torch", torch.__version__)' || exit
status=0
# shellcheck disable=SC2046
"$python" -m pytest -q -m gpu $(grep -rl mark.gpu --include='*.py' tests) || status=1
"$python" -m benchmarks.fold_stack mlp autoencoder cnn1d --device cuda --peer-folds 1 || status=1
"$python" -m benchmarks.bilstm --device cuda --peer-folds 1 || status=1
exit "$status"
