"""The same as `clozeprobe evaluate`. Try --help."""

import sys

from trainer.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
