import sys

from painnet.cli.program import process

sys.exit(process())
