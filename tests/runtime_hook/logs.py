"""Reads what a program says under `CLANGPASS_LOG`."""

SUMMARY = "clangpass: summary: "


def outcomes_in(log):
    """What ran and why, for each line about a launch."""
    return [line.partition(">>> ran ")[2] for line in log.splitlines() if ">>> ran " in line]


def summary_in(log):
    """Its lines, less the one on what is not counted."""
    lines = (line.removeprefix(SUMMARY).strip() for line in log.splitlines() if line.startswith(SUMMARY))
    return [line for line in lines if not line.startswith("not counted")]
