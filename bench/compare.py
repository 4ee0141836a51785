#!/usr/bin/env python3
"""What `make bench` runs. Try --help."""

import sys

from driver.cli import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
