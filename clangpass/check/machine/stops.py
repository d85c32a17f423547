"""Why a launch did not finish."""


class Fault(Exception):
    """It would have failed on a GPU."""


class OutOfSteps(Exception):
    pass


class Unsupported(Exception):
    """The machine does not know what an instruction does."""
