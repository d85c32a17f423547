"""`clangpass analyze` and `clangpass rewrite`."""

import json
import os
import re
import subprocess
from contextlib import suppress

import pytest

from clangpass.transform.printing.splice import support_code
from runtime_hook import launch_code
from tests.support import CASES, CLANGPASS, build, emulate, environment, run, variants_run

KERNEL = "__global__ void fill(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = VALUE; }\n"
KEYWORDS = set(
    """alignas alignof asm auto bool break case char class const constexpr continue decltype default delete double else
    enum explicit extern false float for if inline int long namespace nullptr operator private public reinterpret_cast
    return short signed sizeof static static_cast struct switch template this true typedef typename union unsigned
    using void volatile while""".split()  # noqa: SIM905
)


@pytest.mark.parametrize("case", ["template_kernels", "overloads_namespaces_linkage"])
def test_a_listing_compiles_when_appended_to_its_file(case, tmp_path):
    source = CASES / "hazards" / f"{case}.cu"
    listing = run([CLANGPASS, "rewrite", source], force="thread:2,block:2").stdout
    assert "coarsened as thread:2,block:2: forced" in listing.splitlines()[0]
    assert "blockIdx_3" in listing
    assert "__attribute__" not in listing
    (tmp_path / "both.cu").write_text(f'#include "{source}"\n{listing}')
    run(["nvcc", "-c", "both.cu"], cwd=tmp_path)


def test_a_listing_holds_the_clones_of_helpers(tmp_path):
    (tmp_path / "a.cu").write_text("""namespace grid { __device__ unsigned id(void); __device__ int mirror(int); }
__device__ int grid::mirror(int v) { __shared__ int s[64]; s[threadIdx.x] = v; __syncthreads(); return s[7]; }
__global__ void k(int* p) { int v = grid::mirror(p[grid::id()]); p[grid::id()] = v; }
__device__ unsigned grid::id(void) { return blockIdx.x * blockDim.x + threadIdx.x; }
""")
    listing = run([CLANGPASS, "rewrite", "a.cu"], cwd=tmp_path, force="thread:2").stdout
    assert "coarsened as thread:2" in listing
    (tmp_path / "both.cu").write_text(f'#include "a.cu"\n{listing}')
    run(["nvcc", "-c", "both.cu"], cwd=tmp_path)


def test_a_listing_opens_with_its_twin_and_has_no_support_code_without_one(tmp_path):
    (tmp_path / "a.cu").write_text(KERNEL)
    command = [CLANGPASS, "rewrite", "a.cu", "--", "-DVALUE=1"]
    lines = run(command, cwd=tmp_path, force="block:2").stdout.splitlines()
    assert lines[2].startswith("#include ")
    assert lines[4] == "// a.cu:1: fill as block:2"
    assert len(run(command, cwd=tmp_path, force="block:1").stdout.splitlines()) == 1


def test_generated_code_survives_a_macro_for_every_ordinary_name_in_it(tmp_path):
    source = (CASES / "speed" / "saxpy_float.cu").read_text()
    (tmp_path / "a.cu").write_text(source)
    flags, forced = ["-arch=sm_90", f"-I{CASES / 'hazards'}"], "thread:4;thread:2,remap"
    listing = run([CLANGPASS, "rewrite", "a.cu", "--", *flags], cwd=tmp_path, force=forced).stdout
    ours = re.sub(r'//.*|".*?"', "", listing + support_code() + launch_code(is_tuning=False))
    plain = run(["nvcc", *flags, "-E", "-Xcompiler=-dM", "a.cu"], cwd=tmp_path).stdout
    taken = {*re.findall(r"#define (\w+)", plain), "defined"}
    names = sorted(set(re.findall(r"\b[A-Za-z]\w*", ours)) - taken - KEYWORDS)
    assert {"N", "K", "T", "shape", "copies", "x"} <= set(names)
    halves = [("ifdef", names[::2]), ("ifndef", names[1::2]), ("ifndef", names[::2]), ("ifdef", names[1::2])]
    for sides in (halves[:2], halves[2:]):
        macros = "".join(
            f"#{test} __CUDA_ARCH__\n" + "".join(f"#define {name} @\n" for name in own) + "#endif\n"
            for test, own in sides
        )
        (tmp_path / "a.cu").write_text(f"{source}\n{macros}")
        listing = run([CLANGPASS, "rewrite", "a.cu", "--", *flags], cwd=tmp_path, force=forced).stdout
        (tmp_path / "both.cu").write_text(f'#include "a.cu"\n{listing}')
        run(["nvcc", *flags, "-c", "both.cu"], cwd=tmp_path)
    program = build(tmp_path, [tmp_path / "a.cu"], force=forced)
    assert set(variants_run(emulate(program))) == {"thread4"}


def test_analyze_takes_folders_and_goes_on_after_a_bad_file(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "bad.cu").write_text("int broken(")
    (tmp_path / "deep" / "good.cu").write_text(f"\n{KERNEL}__global__ void wait(int* p) {{ *p = clock(); }}")
    done = run([CLANGPASS, "analyze", ".", "--", "-DVALUE=1"], cwd=tmp_path, check=False, force="block:4")
    assert done.stdout.splitlines() == [
        "deep/good.cu:2: kernel 'fill' coarsened as block:4: forced",
        "deep/good.cu:3: kernel 'wait' left alone: it reads a clock or a hardware register (good.cu:3)"
        " [special-register]",
        "",
        "Files: 2, of which 1 could not be analysed",
        "Kernels: 2",
        "      1  legal for thread coarsening (50%)",
        "      1  legal for block coarsening (50%)",
        "      1  legal for either (50%)",
        "      1  interleaved (50%)",
        "      1  coarsened (50%)",
        "Commonest refusals:",
        "      1  it reads a clock or a hardware register [special-register]",
    ]
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, "clangpass: error: nvcc cannot compile bad.cu:")


def test_analyze_follows_a_compilation_database_and_writes_nothing(tmp_path):
    (tmp_path / "a.cpp").write_text(KERNEL)
    entries = [
        {"directory": str(tmp_path), "file": "a.cpp", "command": "nvcc -DVALUE=2 -MD -MF a.d -x cu -dc a.cpp -o a.o"},
        {"directory": str(tmp_path), "file": "host.c", "arguments": ["gcc", "-c", "host.c"]},
    ]
    (tmp_path / "compile_commands.json").write_text("\ufeff" + json.dumps(entries))
    (kernel,) = json.loads(run([CLANGPASS, "analyze", "--json", tmp_path / "compile_commands.json"]).stdout)["kernels"]
    assert (kernel["name"], kernel["file"], kernel["line"]) == ("fill", str(tmp_path / "a.cpp"), 1)
    assert (kernel["legal"], kernel["source"], kernel["labels"]) == (["thread", "block"], "model", "estimated")
    assert len(kernel["scores"]) == 28
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.cpp", "compile_commands.json"]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", ["analyze", "missing.cu"], "missing.cu: no such file or folder"),
        ("", ["analyze", "."], ". has no CUDA sources"),
        ("[{", ["analyze", "db.json"], "cannot read db.json as JSON"),
        ("{}", ["analyze", "db.json"], "db.json is not a compilation database"),
        ('[{"file": "a.cu"}]', ["analyze", "db.json"], "db.json: entry 1 needs a directory"),
        ("", ["rewrite", "missing.cu"], "missing.cu: no such file"),
        ("", ["analyse"], "'analyse' is neither a compiler nor one of the commands"),
    ],
)
def test_bad_input_is_named(content, arguments, message, tmp_path):
    (tmp_path / "db.json").write_text(content)
    done = run([CLANGPASS, *arguments], cwd=tmp_path, check=False)
    assert done.returncode == 2
    assert done.stderr.startswith(f"clangpass: error: {message}")


def test_a_terminal_is_shown_each_kernel_of_a_file_in_turn(tmp_path):
    (tmp_path / "a.cu").write_text(KERNEL + KERNEL.replace("fill", "again"))
    reader, terminal = os.openpty()
    command, variables = [CLANGPASS, "analyze", "--json", "a.cu", "--", "-DVALUE=1"], environment(cache_size=0)
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with open(reader, "rb", buffering=0) as screen, suppress(OSError):  # the last writer has gone
            while chunk := screen.read(4096):
                shown += chunk
        assert len(json.load(process.stdout)["kernels"]) == 2
    assert b"a.cu, file 1 of 1: rewriting kernel 2 of 2, again\r" in shown
    assert b"a.cu, file 1 of 1: checking kernel 1 of 2, fill(int*)\r" in shown
    assert shown.endswith(b"\x1b[K\r")
