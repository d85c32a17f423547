"""However files reach a source tree, the build is nvcc's and its settings are found."""

import json
import os

import pytest

from tests.driver.programs import KERNEL, PROGRAM, compiled, write
from tests.driver.tools import CLANG, clang_flags, needs
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

PIN = 'pin.twice = "block:8"'


def ran(folder, source):
    done = run([WRAPPER, *FLAGS, source], cwd=folder)
    assert done.stderr == ""
    return variants_run(emulate(folder / "a.out"))


@pytest.mark.parametrize(("link", "target", "source"), [("a.cu", "src/a.cu", "a.cu"), ("in", "src", "in/a.cu")])
def test_a_linked_source_follows_the_configuration_of_its_own_tree(link, target, source, tmp_path):
    write(tmp_path, {"project/src/a.cu": PROGRAM, "project/clangpass.toml": PIN, "out/keep": ""})
    (tmp_path / "out" / link).symlink_to(f"../project/{target}")
    assert ran(tmp_path / "out", source) == ["block8"]
    write(tmp_path, {"out/clangpass.toml": PIN.replace("8", "2")})
    assert ran(tmp_path / "out", source) == ["block2"]


@pytest.mark.parametrize("name", ["clangpass.toml", "clangpass-profile.json"])
def test_a_link_to_nowhere_is_reported(name, tmp_path):
    (write(tmp_path, {"a.cu": KERNEL}) / name).symlink_to("gone")
    done = run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, strict=0)
    assert f"{name}: No such file or directory" in done.stderr


def test_an_edit_that_keeps_size_and_time_counts(tmp_path):
    for factor in "82":
        write(tmp_path, {"a.cu": KERNEL, "clangpass.toml": PIN.replace("8", factor)})
        os.utime(tmp_path / "clangpass.toml", (0, 0))
        assert compiled(tmp_path, "a.cu") == {"twice": f"block:{factor}"}


@needs("bear")
@pytest.mark.parametrize(
    "command",
    [["nvcc"], ["nvcc", "-ccbin", "g++"], pytest.param([CLANG, "--cuda-gpu-arch=sm_90"], marks=needs(CLANG))],
    ids=" ".join,
)
def test_bear_records_the_users_command(command, tmp_path):
    flags = [*clang_flags()] if CLANG in command else ["--no-compress"]

    def recorded(*launcher):
        done = run(["bear", "--", *launcher, *command, *flags, "-c", "a.cu"], cwd=tmp_path, force="block:4")
        return json.loads((tmp_path / "compile_commands.json").read_text())[0], done.stderr

    write(tmp_path, {"a.cu": KERNEL})
    assert recorded() == recorded(CLANGPASS)
    assert b"twice_clangpass_block4" in (tmp_path / "a.o").read_bytes()
