"""A build that follows depfiles compiles again when the configuration or profile changes, and only then."""

import re
import time

import pytest

from tests.driver.programs import EMPTY_PROFILE, KERNEL, PROGRAM, write
from tests.driver.tools import CLANG, clang_flags, needs, runtime_flags
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

CONFIG, PROFILE = "clangpass.toml", "clangpass-profile.json"
NVCC = f"{WRAPPER} {' '.join(FLAGS)} --no-compress"
MAKEFILE = """
app: twice.o
	@g++ $^ {libraries} -o $@
{rules}
-include twice.d
"""
COMPILE = "twice.o: ../src/twice.cu\n\t@echo compiling\n\t@{} -c $< -o $@\n"
WITH_PHONIES = COMPILE.format(f"{NVCC} -MMD -MP")
AFTER_ITS_DEPFILE = COMPILE.format(f"{NVCC} -MD -MF twice.d").replace(".cu\n", ".cu twice.d\n") + "twice.d:\n"
BY_WORDS = r"""	@sed -e 's/.*://' -e 's/\\$$//' < twice.d | fmt -1 | sed -e 's/^ *//' -e 's/$$/:/' > phonies
	@cat phonies >> twice.d
"""
LISTED_APART = COMPILE.format(NVCC) + f"\t@{NVCC} -MM $< > twice.d\n{BY_WORDS}"


def pin(variant):
    return f'[pin]\ntwice = "{variant}"\n'


def project(folder, rules, **variables):
    """A function that changes files and builds. It gives what `twice` then runs, or None if nothing was compiled."""
    makefile = MAKEFILE.format(libraries=" ".join(runtime_flags()), rules=rules)
    write(folder, {"src/twice.cu": PROGRAM, "out/Makefile": makefile})

    def compiles():
        return "compiling" in run(["make"], cwd=folder / "out", strict=0, **variables).stdout

    def after(changes):
        time.sleep(0.02)  # a file's time has a coarse clock
        for name, content in changes.items():
            (folder / name).unlink() if content is None else write(folder, {name: content})
        if not compiles():
            return None
        assert not compiles()
        return variants_run(emulate(folder / "out" / "app"))[0] or "original"

    return after


@pytest.mark.parametrize(
    "rules",
    [
        pytest.param(AFTER_ITS_DEPFILE, id="-MD"),
        pytest.param(WITH_PHONIES.replace("$<", "$(filter %.cu %.toml,$^)"), id="all prerequisites"),
        pytest.param(LISTED_APART, id="-MM", marks=pytest.mark.full),
        pytest.param(
            COMPILE.format(f"{CLANGPASS} ccache nvcc {NVCC.partition(' ')[2]} -MMD"),
            marks=[needs("ccache"), pytest.mark.full],
            id="ccache",
        ),
        pytest.param("clang", marks=[needs(CLANG), pytest.mark.full]),
    ],
)
def test_a_changed_or_deleted_configuration(rules, tmp_path):
    if rules == "clang":
        rules = COMPILE.format(f"{CLANGPASS} {CLANG} {' '.join(clang_flags())} --cuda-gpu-arch=sm_90 -fPIC -MMD")
    after = project(tmp_path / "my $project", rules, emulate=1, CCACHE_DIR=tmp_path / "ccache")
    assert after({CONFIG: pin("block:2")}) == "block2"
    assert after({CONFIG: pin("block:4")}) == "block4"
    assert after({CONFIG: 'exclude = "src"'}) == "original"
    assert after({CONFIG: pin("block:2")}) == "block2"
    assert after({CONFIG: None}) == "original"


def test_make_notices_new_files_too(tmp_path):
    after = project(tmp_path, WITH_PHONIES)
    assert after({}) == "original"
    assert after({"src/notes.txt": ""}) is None
    assert after({"pyproject.toml": "[project]"}) == "original"
    assert after({"pyproject.toml": '[tool.clangpass]\npin.twice = "block:2"'}) == "block2"
    assert after({f"src/{CONFIG}": f'profile = "tuned.json"\n{pin("block:4")}'}) == "original"
    assert after({"src/tuned.json": EMPTY_PROFILE}) == "block4"
    assert after({"pyproject.toml": None, PROFILE: EMPTY_PROFILE}) is None
    assert after({"src/tuned.json": f"{EMPTY_PROFILE}\n"}) == "block4"
    assert after({f"src/{CONFIG}": pin("block:8"), "src/tuned.json": None}) == "block8"
    assert after({f"out/{PROFILE}": EMPTY_PROFILE}) is None
    assert after({PROFILE: None}) == "block8"


def depfile(folder, *flags, compiler=WRAPPER, check=True, **variables):
    """Its words, less the toolkit's headers."""
    run([compiler, "-arch=sm_90", *flags], cwd=folder, check=check, force="block:2", **variables)
    return [
        each
        for each in re.split(r"(?<!\\) |\\?\n", next(folder.rglob("*.d")).read_text())
        if each and "/include/" not in each
    ]


@pytest.mark.parametrize(
    "flags", ["-MMD -c -odir src", "-MMD -c -o src/b.cu.o", "-MM -o a.d", "-MM -MF a.d -MT other", "-MMD -c -G"]
)
def test_only_what_steers_is_added_wherever_the_depfile_goes(flags, tmp_path):
    write(tmp_path, {"src/a.cu": KERNEL, CONFIG: "", "my #1.json": EMPTY_PROFILE, "pyproject.toml": ""})
    words, named = [*flags.split(), "src/a.cu"], {"profile": "my #1.json"}
    plain = depfile(tmp_path, *words, compiler="nvcc")
    added = [r"my\ \#1.json", CONFIG]
    assert depfile(tmp_path, *words, **named) == [*plain, *added, *(f"{each}:" for each in added)]
    assert depfile(tmp_path, *words, plain_depfiles=1, **named) == plain


def test_a_failed_compile_keeps_them_and_lists_them_once(tmp_path):
    write(tmp_path, {"a.cu": "mistake", CONFIG: ""})
    assert depfile(tmp_path, "-MMD", "-c", "a.cu", check=False).count(CONFIG) == 1
    assert depfile(tmp_path, "-MMD", "-c", "a.cu", "--no-such-option", check=False).count(CONFIG) == 1


def test_a_name_that_no_depfile_can_spell_is_left_out(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "12:30.json": EMPTY_PROFILE})
    assert depfile(tmp_path, "-MM", "-MF=a.d", "a.cu", profile="12:30.json") == ["a.o", ":", "a.cu"]
