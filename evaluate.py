"""The same as `painnet evaluate`."""

import sys

from painnet.cli.program import process

if __name__ == "__main__":
    sys.exit(process(["evaluate", *sys.argv[1:]]))
