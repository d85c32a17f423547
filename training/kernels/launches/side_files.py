"""Finds what the user's side file says about a kernel."""

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Harness
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.side_file import Override, is_called
from clangpass.tools.harness.signatures import split_name
from ir_features.lift.program import Program
from training.kernels.reading.losses import Lost


def given_harness(overrides: list[Override], signature: Signature, program: Program) -> Harness:
    """The side file's first table that fits. One that does not may be for an overload."""
    misfit = None
    for override in (each for each in overrides if is_called(signature.name, each.name)):
        try:
            override.select([signature])
        except UsageError as error:
            misfit = error
        else:
            return override.harness
    if misfit and sum(split_name(each)[0] == signature.name for each in program.entries) == 1:
        raise Lost("bad-side-file", str(misfit))
    return Harness()
