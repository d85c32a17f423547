"""`clangpass.toml` and `[tool.clangpass]`."""

import re

import pytest

from clangpass.records.variant import Variant
from clangpass.settings.environment import Settings
from clangpass.settings.finding import find_config
from clangpass.settings.reading import KEYS
from clangpass.support.errors import UsageError
from tests.constant_model import export_constant
from tests.driver.programs import EMPTY_PROFILE, KERNEL, compiled, write
from tests.support import ROOT, WRAPPER, analyze, run

EXAMPLE = re.search(r"```toml\n(.*?)```", (ROOT / "docs/reference/configuration.md").read_text(), re.DOTALL)[1]


def config_of(folder, text, name="clangpass.toml"):
    return find_config(str(write(folder, {name: text}) / "src" / "a.cu"))[1]


def test_the_example_in_the_docs_has_every_key(tmp_path):
    write(tmp_path, {"tuned/h100.json": "", "tuned/model.onnx": ""})
    config = config_of(tmp_path, EXAMPLE)
    assert all(re.search(rf"^\[?{key}\b", EXAMPLE, re.MULTILINE) for key in KEYS)
    assert (config.model, config.gpus) == (f"{tmp_path}/tuned/model.onnx", ("RTX 3090", "H200"))
    assert config.selection.pin_of("image::blur") == Variant.parse("thread:2x2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('# exlude = 1\ninclude = "exlude = 1"\nexlude = []', "3: unknown key 'exlude'; did you mean 'exclude'?"),
        ("exclude_kernels = []", "1: unknown key 'exclude_kernels'; did you mean 'exclude-kernels'?"),
        ('\n[pins]\nk = "block:4"', "2: unknown key 'pins'; did you mean 'pin'?"),
        ("zzz = 1", "1: unknown key 'zzz'; expected one of version, include,"),
        ('verbosity = "remark"', "1: bad verbosity 'remark'; did you mean 'remarks'?"),
        ("verbosity = [true]", "1: bad verbosity [True]; expected one of quiet, warnings, remarks"),
        ('gpu = [\n  "sm_90",\n  "RTX4090",\n]', "3: unknown GPU 'RTX4090'; did you mean 'RTX 4090'?"),
        ("\ngpu = 90", "2: gpu takes a string or a list of strings, not 90"),
        ('[pin]\na = "block:4"\n"n::b" = "blok:4"', "3: bad variant 'blok:4': expected .*; did you mean 'block:4'?"),
        ('[pin]\nk = "block:4"\ngpu = "sm_90"', "3: gpu stands in the table pin; move it above"),
        ('pin = "block:4"', "1: pin is a table"),
        ('model = "modle.onnx"', "1: the model 'modle.onnx' is not a file; did you mean 'model.onnx'?"),
        ('profile = "of"', "1: the profile 'of' is not a file; did you mean 'off'?"),
        ('version = "1"', "1: version is in quotes, which make it text; it is the number of this file's format, so"),
        ("version = 1.5", "1: version is not a whole number; it is the number of this file's format, so write version"),
        ("version =\xa01", "1: this is not TOML: Invalid value; column 10 has a NO-BREAK SPACE"),
        ("version = 2\nnewer = 1", "1: its version is 2, and this clangpass reads version 1"),
        ("\nexclude = [third_party]", "2: this is not TOML: Invalid value"),
        ("exclude = " + "[" * 100_000, " its values are nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(text, message, tmp_path):
    write(tmp_path, {"model.onnx": ""})
    pattern = re.escape(f"clangpass.toml:{message}").replace(r"\.\*", ".*")
    with pytest.raises(UsageError, match=pattern):
        config_of(tmp_path, text)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(UsageError, match="larger than the limit of 1 MiB"):
        config_of(tmp_path, "#" * 2**21)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_reads_the_same_however_it_was_saved(encoding, newline, tmp_path):
    config = config_of(tmp_path, f'exclude = "größe"{newline}# Größe{newline}gpu = "h200"'.encode(encoding))
    assert (config.selection.exclude, config.gpus) == (("größe",), ("H200",))


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("latin-1", 2)])
@pytest.mark.parametrize(("name", "head"), [("clangpass.toml", "# Sizes"), ("pyproject.toml", "[tool.clangpass]")])
def test_another_encoding_is_named(encoding, line, name, head, tmp_path):
    with pytest.raises(UsageError, match=f"{name} is not UTF-8, at line {line}"):
        config_of(tmp_path, f'{head}\nexclude = "größe"'.encode(encoding), name)


def test_the_nearest_file_that_is_about_clangpass_counts_alone(tmp_path):
    project = '[tool.other]\nverbosty = 1\n[tool.clangpass]\nverbosity = "quiet"\n'
    assert config_of(tmp_path, project, "pyproject.toml").verbosity == "quiet"
    assert config_of(tmp_path, 'dependencies = ["clangpass"\nbroken', "src/pyproject.toml").verbosity == "quiet"
    assert config_of(tmp_path, "[tool.uv.sources]\nclangpass = {}", "src/pyproject.toml").verbosity == "quiet"
    with pytest.raises(UsageError, match=r"pyproject\.toml:4: unknown key 'verbosty'"):
        config_of(tmp_path, project.replace("verbosity", "verbosty"), "pyproject.toml")
    assert config_of(tmp_path, "").verbosity == "warnings"


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("lib", "lib/deep/a.cu", True),
        ("./lib/", "lib/a.cu", True),
        ("lib\\deep", "lib/deep/a.cu", True),
        ("lib", "library/a.cu", False),
        ("lib", "src/lib/a.cu", False),
        ("**/lib", "src/lib/a.cu", True),
        ("*.cu", "src/a.cu", False),
        ("**/*.cu", "a.cu", True),
        ("src/**/old_*.cu", "src/x/y/old_a.cu", True),
        ("**", "../outside/a.cu", False),
        ("../outside", "../outside/a.cu", True),
        ("a[1].cu", "a[1].cu", True),
    ],
)
def test_patterns_of_paths(pattern, path, matches, tmp_path):
    assert config_of(tmp_path, f"exclude = '{pattern}'").selection.excludes_path(str(tmp_path / path)) == matches


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("blur", "image::blur", True),
        ("blur", "unblur", False),
        ("::blur", "image::blur", False),
        ("::blur", "(anonymous namespace)::blur", True),
        ("image::*", "app::image::blur", True),
    ],
)
def test_patterns_of_kernels(pattern, name, matches, tmp_path):
    assert bool(config_of(tmp_path, f"exclude-kernels = '{pattern}'").selection.leaving_out(name, ())) == matches


def test_variables_outrank_it(tmp_path, monkeypatch):
    write(
        tmp_path, {"clangpass.toml": 'model = "m"\nprofile = "off"', "m": "", "clangpass-profile.json": EMPTY_PROFILE}
    )

    def files():
        settings = Settings.from_environment().for_source(str(tmp_path / "a.cu"))
        return settings.model, settings.profile_file

    assert files() == (f"{tmp_path}/m", None)
    monkeypatch.setenv("CLANGPASS_MODEL", "other")
    assert files() == ("other", None)
    monkeypatch.setenv("CLANGPASS_CONFIG", "off")
    assert files() == ("other", f"{tmp_path}/clangpass-profile.json")


def test_each_source_of_a_command_follows_its_own(tmp_path):
    def kernels(*names):
        return "".join(KERNEL.replace("twice", name) for name in names)

    top = 'exclude = "vendor"\nexclude-kernels = "old_*"\n[pin]\npinned = "thread:2"\nold_one = "thread:2"'
    files = {
        "clangpass.toml": top,
        "src/a.cu": '#include "../vendor/v.h"\n' + kernels("forced", "pinned", "old_one"),
        "vendor/v.h": kernels("theirs"),
        "other/clangpass.toml": 'include-kernels = ["old_two"]',
        "other/b.cu": kernels("old_two", "unlisted"),
    }
    assert compiled(write(tmp_path, files), "src/a.cu", "other/b.cu", force="block:4") == {
        **dict.fromkeys(("theirs", "old_one", "unlisted"), "not-selected"),
        **{"forced": "block:4", "pinned": "thread:2", "old_two": "block:4"},
    }


def test_a_source_that_is_excluded_goes_straight_to_nvcc(tmp_path):
    write(tmp_path, {"clangpass.toml": 'exclude = "a.cu"\nverbosity = "remarks"', "a.cu": KERNEL})
    done = run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, force="block:4")
    assert done.stderr == "a.cu(1): remark: kernels left alone: the configuration excludes the source\n"
    assert b"clangpass" not in (tmp_path / "a.o").read_bytes()


def test_it_names_the_model_and_the_gpus(tmp_path):
    export_constant(tmp_path / "m.onnx", {"block:2": 1.5})
    write(tmp_path, {"clangpass.toml": 'model = "m.onnx"\ngpu = ["RTX 3060", "sm_89"]'})
    kernel = analyze(tmp_path, KERNEL, "-arch=sm_80")["twice"]
    assert kernel["targets"] == {"sm_86": "block:2", "sm_89": "block:2"}
    assert kernel["scored_launch"].endswith("RTX 3060")


def test_remarks_are_in_nvccs_format_on_a_hit_too(tmp_path):
    write(tmp_path, {"a.cu": f"\n{KERNEL}"})
    assert run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, force="block:4").stderr == ""
    done = run(
        [WRAPPER, "-c", "a.cu"], cwd=write(tmp_path, {"clangpass.toml": 'verbosity = "remarks"'}), force="block:4"
    )
    assert done.stderr == "a.cu(2): remark: kernel 'twice' coarsened as block:4: forced\n"


def test_a_mistake_costs_the_twins_and_fails_only_a_strict_build(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "clangpass.toml": "exlude = []"})
    cause = f"{tmp_path}/clangpass.toml:1: unknown key 'exlude'; did you mean 'exclude'?\n"
    strict = run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, check=False)
    assert (strict.returncode, strict.stderr) == (2, f"clangpass: error: {cause}")
    lenient = run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, strict=0)
    assert lenient.stderr == f"clangpass: warning: a.cu: building the original kernels: {cause}"
    assert b"clangpass" not in (tmp_path / "a.o").read_bytes()


def test_quiet_hides_warnings(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "clangpass.toml": 'verbosity = "quiet"', "clangpass-profile.json": "damaged"})
    assert run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, strict=0).stderr == ""
    assert (tmp_path / "a.o").exists()
