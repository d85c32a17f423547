"""A side file overrides what is inferred, and mistakes in it are named."""

import re

import pytest

from clangpass.support.errors import UsageError
from clangpass.tools.harness.layout import POINTER, Input, Layout, Signature, Slot
from clangpass.tools.harness.side_file import as_table, read_side_file, side_file_text
from tests import support

SOURCE = """
__global__ void keyed(float* x, int n, unsigned long long key) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && key * key == 0xC6A1F0B7ull * 0xC6A1F0B7ull) x[i] = sqrtf(x[i]) + 1;
}
"""
SIDE_FILE = """format = 1
[[kernel]]
name = "keyed"
sizes = [777]
blocks = [64]
values.key = 0xC6A1F0B7
values."x[]" = { low = 1, high = "size" }
"""
FLOATS = Layout(4, 4, (Slot("x[]", "float32"),))
SIGNATURE = Signature(
    "entry",
    "space::k<128u>",
    (
        Input("n", "", Layout(4, 4, (Slot("n", "int32"),))),
        Input("x", "", Layout(8, 8, (Slot("x", POINTER, 0, (), FLOATS),))),
    ),
    (),
)


def read(folder, text):
    (folder / "k.harness.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_side_file(folder / "k.harness.toml")


def test_a_side_file_supplies_what_no_search_finds_for_the_default_twins(verify, tmp_path):
    (tmp_path / "keyed.cu").write_text(SOURCE)
    (tmp_path / "keyed.harness.toml").write_text(SIDE_FILE)
    status, kernels = verify(".", "--", "-arch=sm_90", cwd=tmp_path, force="block:8")
    twins = {twin["variant"]: (twin["default"], twin["launches"]) for twin in kernels["keyed"]["twins"]}
    assert (status, twins) == (0, {"thread:4": (False, 1), "block:4": (False, 1), "block:8": (True, 1)})
    assert kernels["keyed"]["twins"][0]["launch"] == "<<<13, 64>>> at size 777"


def test_only_launches_that_are_in_bounds_and_whole_are_compared(verify, tmp_path):
    (tmp_path / "keyed.cu").write_text(SOURCE)
    too_small = SIDE_FILE + 'values.n = "size"\ngrid = 13\nbuffers.x = "size - 1"\n'
    whole_only = '[[kernel]]\nname = "keyed"\nvalues.key = 0xC6A1F0B7\ngrid = "size / block_x"\n'
    (tmp_path / "small.toml").write_text(too_small + whole_only)
    kernel = verify("keyed.cu", "--harness=small.toml", "--variant=block:2", cwd=tmp_path)[1]["keyed"]
    (note,), (harness,) = kernel["notes"], kernel["harnesses"]
    assert note.startswith("not compared")
    assert "x[776], which has 776 elements" in note
    assert [size % harness["blocks"][0][0] for size in harness["sizes"]] == [0, 0]


@pytest.mark.full
def test_printed_harnesses_verify_as_the_inferred_ones_do(verify, tmp_path):
    source, flags = (
        support.ROOT / "tests" / "tools" / "verify" / "kernels.cu",
        ("--variant=block:2", "--", "-arch=sm_90"),
    )
    printed = support.run([support.CLANGPASS, "verify", "--print-harness", source, *flags], check=False)
    (tmp_path / "all.toml").write_text(printed.stdout)
    inferred, given = (verify(source, *side, *flags)[1] for side in ((), ("--harness", tmp_path / "all.toml")))
    assert {name: each["twins"] for name, each in given.items()} == {name: e["twins"] for name, e in inferred.items()}


def test_what_is_written_reads_back_from_windows_too(tmp_path):
    (override,) = read(
        tmp_path, SIDE_FILE + 'grid = ["ceil(size / 64)", 2]\nshared_bytes = 0\nbuffers.x = { before = 1 }'
    )
    text = side_file_text([as_table("keyed", override.harness)])
    assert read(tmp_path, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()) == [override]
    assert override.harness.at(777, (64, 1, 1)).grid == (13, 2, 1)


@pytest.mark.parametrize("name", ["k", "space::k", "k< 128 >"])
def test_namespaces_and_template_arguments_may_be_left_out(tmp_path, name):
    (override,) = read(tmp_path, f'format = 1\n[[kernel]]\nname = "{name}"')
    assert override.select([SIGNATURE]) == [SIGNATURE]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("block = 128", 'did you mean "blocks"?'),
        ("blocks = [[64, 64]]", "more than 1024 threads"),
        ("blocks = [16, 16]", "listed twice"),
        ("sizes = [0]", "a size must be a whole number"),
        ("sizes = 100", "sizes must be a list"),
        ('values.n = "width"', "'width' is unknown"),
        ("values.n = \"__import__('os')\"", "is unknown"),
        ('values.n = "9 ** 9 ** 9"', "out of range"),
        ('values.n = "1 /"', "does not parse"),
        ('values.n = "1,000"', "bad formula"),
        ("values.n = 0.5", "n is an integer"),
        ("values.n = nan", "n is an integer"),
        ("values.x = 1", 'did you mean "x[]"?'),
        ("values.m.width = 1", "put a path with a dot in quotes"),
        ('values."x[]" = { fill = "normal" }', "one of random, ramp, shuffle"),
        ("buffers.n = 5", "there is no buffer 'n'"),
        ("grid = [1, 1, 1, 1]", "one to three extents"),
        ("values.n = ", "line 4"),
        ('[[kernel]]\nname = "other"', "no such kernel; there are: space::k<128u>"),
    ],
)
def test_a_mistake_is_named(tmp_path, lines, message):
    with pytest.raises(UsageError, match=f"k.harness.toml: .*{re.escape(message)}"):
        for override in read(tmp_path, f'format = 1\n[[kernel]]\nname = "k"\n{lines}\n'):
            override.select([SIGNATURE])


@pytest.mark.parametrize(("text", "message"), [("format = 2", "format = 1"), ("format = 1".encode("utf-16"), "UTF-8")])
def test_other_formats_are_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.cu"], "no such file"),
        (["wrong.cu", "--variant", "block:3"], "factors are"),
        (["wrong.cu", "--harness", "absent.toml"], "absent.toml: No such file"),
        (["wrong.cu", "--", "-G"], "left alone"),
        (["/bin/sh"], "sh has no CUDA code"),
        (["/bin/sh", "--variant", "block:2"], "for sources"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    done = support.run(
        [support.CLANGPASS, "verify", *arguments], cwd=support.ROOT / "tests" / "tools" / "verify", check=False
    )
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
