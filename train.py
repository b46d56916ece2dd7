"""The same as `painnet train`."""

import sys

from painnet.cli.program import process

if __name__ == "__main__":
    sys.exit(process(["train", *sys.argv[1:]]))
