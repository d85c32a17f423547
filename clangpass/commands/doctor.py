"""`clangpass doctor`: checks the installation, and says how to mend what it finds."""

import argparse
import json
from dataclasses import asdict

from clangpass.support.arguments import split_flags
from clangpass.tools.doctor.checks import all_checks


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass doctor",
        usage="%(prog)s [--json] [-- FLAGS]",
        description="Checks toolkit, host compiler, libclang, model, cache, GPU and driver, with a real compile. "
        "Give it those of nvcc's FLAGS that choose your toolchain, such as -ccbin.",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    own, flags = split_flags(arguments)
    options = parser.parse_args(own)
    findings = []
    for finding in all_checks(flags):
        findings.append(finding)
        if not options.json:
            print(f"{finding.status:8} {finding.subject:14} {finding.text}", flush=True)
            print(f"{'':23} To mend: {finding.remedy}\n" * bool(finding.remedy), end="")
    if options.json:
        print(json.dumps({"checks": list(map(asdict, findings))}, indent=2))
    return int(any(each.status == "problem" for each in findings))
