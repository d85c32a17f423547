"""`python -m benchmarks.visit`."""

import sys

from benchmarks.visit.cli import main

sys.exit(main(sys.argv[1:]))
