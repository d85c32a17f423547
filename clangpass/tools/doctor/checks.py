"""Each part that a build needs, tried for real. What may crash runs in a process of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from clangpass.settings.environment import Settings, step_seconds
from clangpass.support.cache.store import size_limit
from clangpass.support.command_line import CommandLine, Unreadable
from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.doctor.devices import Driver, device_findings, find_driver
from clangpass.tools.doctor.finding import Finding
from ir_features.cache_root import cache_root

TESTED_TOOLKITS = ((12, 0), (13, 0))
_TRIAL = Path(__file__).with_name("trial.cu")
_VARIANT = "thread:4"
_SECONDS = 300
_REINSTALL = "reinstall clangpass with its dependencies: in a clone, pip install --force-reinstall ."
_PARSE = """\
from importlib.metadata import version
from clangpass.frontend.libclang import Unit
from clangpass.frontend.source import Source
assert [each.spelling for each in Unit(Source("int x;"), "c++17").root.get_children()] == ["x"], "it parses wrongly"
print(version("libclang"))
"""
_LOAD = """\
import sys, pathlib
from predictor.model import Model
model = Model.load(pathlib.Path(sys.argv[1]) if sys.argv[1] else None)
print(f"{model.path}, from {model.metadata.labels} labels")
"""


def examine(flags: list[str], *, as_json: bool) -> int:
    findings = []
    for finding in _all_checks(flags):
        findings.append(finding)
        if not as_json:
            print(f"{finding.status:8} {finding.subject:14} {finding.text}", flush=True)
            print(f"{'':23} To mend: {finding.remedy}\n" * bool(finding.remedy), end="")
    if as_json:
        print(json.dumps({"checks": list(map(asdict, findings))}, indent=2))
    return int(any(each.status == "problem" for each in findings))


def _all_checks(flags: list[str]) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        settings, of_settings = _settings()
        nvcc, version, of_toolkit = _toolkit()
        yield of_toolkit
        host = _host_compiler(nvcc, flags, scratch) if nvcc else Finding("skipped", "host compiler", "it needs nvcc")
        yield host
        yield (libclang := _python("libclang", _REINSTALL, _PARSE))
        remedy = "export it again, or unset CLANGPASS_MODEL and the key model" if settings.model else _REINSTALL
        yield (model := _python("model", remedy, _LOAD, settings.model or ""))
        yield of_settings
        yield _cache()
        driver = find_driver()
        yield from device_findings(driver, version)
        if all(each.status == "ok" for each in (host, libclang, model)):
            yield from _trial(flags, scratch, settings, driver)
        else:
            yield Finding("skipped", "compile", "mend the problems above first")


def _settings() -> tuple[Settings, Finding]:
    """As for a source in the working folder."""
    try:
        step_seconds()
        settings = Settings.from_environment().for_source(_TRIAL.name)
        if settings.profile_file:
            from clangpass.records.profile import Profile

            Profile.load(Path(settings.profile_file))
    except UsageError as error:
        return Settings(), Finding("problem", "settings", str(error), "correct that, or remove it")
    if is_set("CLANGPASS_DISABLE"):
        return settings, Finding("warning", "settings", "CLANGPASS_DISABLE is set, so nothing is coarsened", "unset it")
    files = {"configuration": settings.config, "profile": settings.profile}
    text = "; ".join(f"no {kind}" if path == "off" else f"{kind} {path}" for kind, path in files.items())
    return settings, Finding("ok", "settings", text)


def _toolkit() -> tuple[str | None, tuple[int, int] | None, Finding]:
    remedy = 'set CLANGPASS_NVCC to a toolkit\'s nvcc, or in a clone run: pip install ".[cuda]"'
    try:
        nvcc = find_nvcc()
    except UsageError as error:
        return None, None, Finding("problem", "toolkit", str(error).partition(":")[0], remedy)
    works, output = _run([nvcc, "--version"])
    if not works or not (release := re.search(r"release ([0-9]+)\.([0-9]+)", output)):
        return None, None, Finding("problem", "toolkit", f"{nvcc} does not tell its version: {_cause(output)}", remedy)
    version, (oldest, newest) = (int(release[1]), int(release[2])), TESTED_TOOLKITS
    text = f"CUDA {release[1]}.{release[2]}, {nvcc}"
    if oldest <= version <= newest:
        return nvcc, version, Finding("ok", "toolkit", text)
    remedy = "if the compile below fails, use CUDA {}.{} to {}.{}".format(*oldest, *newest)
    return nvcc, version, Finding("warning", "toolkit", f"{text}, is untried", remedy)


def _host_compiler(nvcc: str, flags: list[str], scratch: str) -> Finding:
    try:
        named = CommandLine(flags).host_compiler or "g++"
    except Unreadable as error:
        raise UsageError(str(error)) from None
    compiler = os.path.join(named, "g++") if os.path.isdir(named) else named
    remedy = "install a g++ that this toolkit supports, and name it with -ccbin or NVCC_CCBIN"
    if not shutil.which(compiler):
        return Finding("problem", "host compiler", f"cannot find {compiler}", remedy)
    name = _run([compiler, "--version"])[1].partition("\n")[0]
    works, output = _run([nvcc, *flags, "-c", str(_TRIAL), "-o", f"{scratch}/plain.o"], TMPDIR=scratch)
    if not works:
        return Finding("problem", "host compiler", f"plain nvcc cannot compile with {name}: {_cause(output)}", remedy)
    return Finding("ok", "host compiler", name)


def _python(subject: str, remedy: str, program: str, *arguments: str) -> Finding:
    works, output = _run([sys.executable, "-P", "-c", program, *arguments])
    last = output.strip().rpartition("\n")[2]
    if works:
        return Finding("ok", subject, last)
    return Finding("problem", subject, last.removeprefix("predictor.errors.ModelError: ") or "it crashed", remedy)


def _cache() -> Finding:
    try:
        if not (limit := size_limit()):
            return Finding("warning", "cache", "it is off, so compiles take longer", "unset CLANGPASS_CACHE_SIZE")
        os.makedirs(cache_root(), exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_root(), buffering=0) as file:
            file.write(bytes(2**16))
    except UsageError as error:
        return Finding("problem", "cache", str(error), "correct that, or unset it")
    except OSError as error:
        text = f"cannot write to {cache_root()} ({error.strerror}), so compiles take longer"
        return Finding("warning", "cache", text, "set CLANGPASS_CACHE_DIR to a writable folder with room")
    return Finding("ok", "cache", f"{cache_root()}, up to {limit / 1e6:g} MB")


def _trial(flags: list[str], scratch: str, settings: Settings, driver: Driver | None) -> Iterator[Finding]:
    """Once as the model decides, and once with a twin that is sure to run."""
    program, gpus = f"{scratch}/trial", driver.gpus if driver else []
    architecture = [f"-arch=sm_{gpus[0][1]}"] if gpus and not CommandLine(flags).targets else []
    words = [sys.executable, "-P", "-m", "clangpass", "nvcc", *architecture, *flags, str(_TRIAL), "-o", program]
    ours = {"STRICT": "1", "LOG": "1", "CACHE_DIR": scratch, "CONFIG": "off", "PROFILE": "off", "MODEL": settings.model}
    unset = dict.fromkeys(("DISABLE", "TUNE", "EMULATE", "CACHE_SIZE", "TIMEOUT", "PICK"))
    variables = {f"CLANGPASS_{name}": value or "" for name, value in (ours | unset).items()}
    for forced in ("", _VARIANT):
        works, output = _run(words, **variables, CLANGPASS_FORCE=forced)
        if not works or (forced and f"coarsened as {forced}" not in output):
            remedy = "builds fall back to the originals; try other flags, another toolkit, or g++ as the host compiler"
            yield Finding("problem", "compile", _cause(output), remedy)
            return
    yield Finding("ok", "compile", "the model decided on a kernel, and a twin was built and linked")
    if gpus:
        works, output = _run([program], **variables)
        if works and f"ran {_VARIANT}" in output:
            yield Finding("ok", "run", f"the twin gave the right result on {gpus[0][0]}")
        else:
            remedy = "see the driver above; until it is mended, CLANGPASS_DISABLE=1 runs the originals"
            yield Finding("problem", "run", _cause(output), remedy)


def _run(words: list[str], **variables: str) -> tuple[bool, str]:
    try:
        done = subprocess.run(words, capture_output=True, env=os.environ | variables, timeout=_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, (done.stderr + done.stdout).decode(errors="replace")


def _cause(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["it said nothing"]
    telling = [line for line in lines if line.startswith("clangpass: error")]
    return next(iter(telling + [line for line in lines if "error" in line or "fatal" in line]), lines[-1])
