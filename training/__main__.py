"""`python -m training` is `clangpass-train`, for a clone that is not installed."""

import sys

from training.cli import main

sys.exit(main())
