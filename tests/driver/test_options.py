"""The table of options agrees with the real nvcc."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from clangpass.support.command_line import CommandLine
from clangpass.support.nvcc_options import OPTIONS
from tests.support import run


def test_every_documented_option_is_listed():
    documented = set(re.findall(r"^(--\S+).*\((-\S+)\) *$", run(["nvcc", "--help"]).stdout, re.MULTILINE))
    assert len(documented) > 100
    assert documented <= {(option.long, option.short) for option in OPTIONS}


def test_an_option_takes_a_value_where_nvcc_asks_for_one(tmp_path):
    def asks(option):
        return "argument expected after" in run(["nvcc", option.long], cwd=tmp_path, check=False).stderr

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(asks, OPTIONS))
    assert [
        option.long for option, answer in zip(OPTIONS, answers, strict=True) if answer and not option.takes_value
    ] == []


@pytest.mark.parametrize(
    ("line", "sources"),
    [
        ("-c a.cu b.cpp c.o", ["a.cu"]),
        ("-c a.cpp -x cu", ["a.cpp"]),
        ("-x=c++ -c a.cu", []),
        ("-x cu -MD -MF a.d -MT a.o -Werror all-warnings -Iinc -isystem=inc -O 3 -t2 a.cc", ["a.cc"]),
        ("-o out.cu -include first.cu -Xcompiler -G a.cu", ["a.cu"]),
    ],
)
def test_a_value_is_no_input(line, sources):
    assert CommandLine(line.split()).sources == sources
