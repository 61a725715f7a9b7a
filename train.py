"""The same as `clozeprobe train`. Try --help."""

import sys

from trainer.cli import program

if __name__ == "__main__":
    sys.exit(program("train"))
