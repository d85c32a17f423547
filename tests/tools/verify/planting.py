"""Runs `clangpass` with a faulty rewriter: in twins, the numbers 7001 to 7009 are one too large.

The build's check would drop such twins before the emulator saw them, so it is off unless WITH_CHECK is set.
"""

import os
import re
import sys

from clangpass import cli
from clangpass.pipeline.analysis import Analysis
from clangpass.pipeline.checking import Checker


def faulty(add_twins):
    def add_faulty_twins(analysis, preprocessed, *others):
        result = add_twins(analysis, preprocessed, *others)
        seen = set()

        def plant(match):
            is_original = match[0] not in seen
            seen.add(match[0])
            return match[0] if is_original else b"%d" % (int(match[0]) + 1)

        preprocessed.write_bytes(re.sub(rb"(?<=[?=+,] )700[1-9]\b", plant, preprocessed.read_bytes()))
        return result

    return add_faulty_twins


if __name__ == "__main__":
    Analysis.add_twins = faulty(Analysis.add_twins)
    if "WITH_CHECK" not in os.environ:
        Checker.refusal = lambda *_, **__: None
        os.environ["CLANGPASS_CACHE_SIZE"] = "0"  # these verdicts must not reach a build that checks
    sys.exit(cli.main())
