"""The real timer, on the emulator: its inputs, its verdicts on planted twins, and what a rehearsal may become."""

import subprocess
import sys
from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path
from random import Random

import pytest

from clangpass.tools.harness import harness
from clangpass.tools.harness.contents import contents
from clangpass.tools.harness.harness import PATTERNS, Buffer, Fill
from clangpass.tools.harness.layout import POINTER, Input, Layout, Signature, Slot
from clangpass.tools.harness.placement import element_layouts
from tests.training.measure.campaign.bundles import BLOCK, GRID, array, corpus_of, kernels_in, launch_of, pack, rows
from training.cli import main
from training.measure.campaign.building.inputs import Variable, parts_of
from training.measure.campaign.building.slicing import Slicer
from training.measure.campaign.bundle import Kernel, Launch, Twin
from training.measure.campaign.running.compiling import Compiler
from training.measure.campaign.running.trial import Trial, prepare
from training.measure.timer.deadline import Deadline
from training.measure.timer.process import Timer

pytestmark = pytest.mark.xdist_group("campaign")

EMULATOR = [sys.executable, "-m", "clangpass", "emulate"]
TYPES = [
    "bool",
    "bfloat16",
    "float16",
    "float32",
    "float64",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
]
RIGHT, PLANTED = "thread:2", "block:2"
# The planted twin's verdict, the losses, and who has times.
EXPECTED = {
    "prints": (None, [], {"original", RIGHT, PLANTED}),
    "last_bit": ("wrong", [], {"original", RIGHT}),
    "overruns": ("wrong", [], {"original", RIGHT}),
    "spoils_input": ("wrong", [], {"original", RIGHT}),
    "fuses": ("wrong", [], {"original", RIGHT}),
    "other_nan": (None, [], {"original", RIGHT, PLANTED}),
    "sums": ("rounded", [], {"original", RIGHT, PLANTED}),
    "appends": ("unordered", [], {"original"}),
    "faults": ("fault", ["fault"], set()),
    "faults_itself": (None, ["fault"], set()),
    "idles": (None, ["idle"], set()),
    "variables": ("wrong", [], {"original", RIGHT}),
}


def planted(name):
    inputs = [array("p"), array("q", "float32" if name == "sums" else "int32")]
    values = {"p[]": Fill(), "q[]": 0 if name in ("sums", "appends") else Fill(low=1, high=99), "weights[]": Fill()}
    options = {"output": {"sums": "float-atomics", "appends": "order-dependent"}.get(name, "exact")}
    if name == "variables":
        weights = Input("weights", "weights", Layout(16, 4, (Slot("weights[]", "float32", 0, ((4, 4),)),)))
        declared = [Variable("weights", "const", 16), Variable("counts", "global", 2048), Variable("gone", "global", 4)]
        options |= {"variables": [weights], "declared": {each.symbol: each for each in declared}}
    twins = (Twin(RIGHT, f"{name}_thread", False), Twin(PLANTED, f"{name}_block", False))
    return Kernel(name, name, twins, 0, (), (launch_of(inputs, values, **options),))


@pytest.fixture(scope="module")
def slicer(tmp_path_factory):
    ptx = tmp_path_factory.mktemp("planted") / "planted.ptx"
    subprocess.run(["nvcc", "-w", "-ptx", "-arch=sm_90", Path(__file__).with_name("planted.cu"), "-o", ptx], check=True)
    return Slicer(ptx.read_text())


def ptx_of(slicer, kernel):
    return slicer.ptx([kernel.entry, *(twin.entry for twin in kernel.twins)]).encode()


@pytest.fixture(scope="module")
def rehearsal(slicer, timer_program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal")
    bundle = pack(folder / "bundle.pyz", map(planted, EXPECTED), lambda each: ptx_of(slicer, each))
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as printed:
        patch.setattr(Compiler, "timer", lambda *_, **__: timer_program)
        status = main(["campaign", "run", str(bundle), "--rehearse", "--out", str(folder / "results.jsonl")])
    return folder / "results.jsonl", status, printed.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_only_twins_with_the_originals_output_get_times(rehearsal, name):
    kernel = kernels_in(rehearsal[0])[name]
    timed = {variant for launch in kernel.launches for variant in launch.times}
    assert (kernel.verdicts.get(PLANTED), kernel.losses, timed) == EXPECTED[name]
    assert kernel.verdicts.get(RIGHT) == {"sums": "rounded", "appends": "unordered"}.get(name)


def test_a_true_difference_is_loud_and_fails_the_run(rehearsal):
    _, status, printed = rehearsal
    assert status == 1
    assert "kernel last_bit: WRONG OUTPUT from block:2" in printed
    assert "kernel fuses: WRONG OUTPUT from block:2" in printed
    assert "kernel faults: A FAULT in block:2" in printed
    assert "kernel appends" not in printed
    assert "whose times mean nothing" in printed


def test_a_rehearsal_imports_as_estimated_and_without_its_differing_twins(rehearsal, tmp_path, capsys):
    database = corpus_of(tmp_path / "corpus.db", ["last_bit", "fuses"])
    assert main(["campaign", "import", "--db", str(database), str(rehearsal[0])]) == 0
    query = (
        "SELECT hash, variant, kind FROM samples JOIN launches l ON l.id = launch_id JOIN kernels k ON k.id = kernel_id"
    )
    labels = [(name, each) for name in ("fuses", "last_bit") for each in ("original", RIGHT)]
    assert rows(database, query) == [(*each, "estimated") for each in labels]
    assert rows(database, "SELECT variant, loss FROM failures") == [(PLANTED, "wrong")] * 2
    assert "the corpus lacks 10 of its 12 kernels" in capsys.readouterr().out


@pytest.fixture
def timer(timer_program):
    with closing(Timer([*EMULATOR, str(timer_program)], Deadline(600))) as started:
        yield started


def test_a_timer_ends_when_nobody_reads_its_answers(timer_program):
    with subprocess.Popen([*EMULATOR, timer_program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(120) == 1


def library_of(slicer, name, folder):
    return Compiler(folder, Deadline(600)).library(name, ptx_of(slicer, planted(name)), [], 90)


@pytest.mark.full
def test_a_twin_that_hangs_is_named_and_the_next_kernel_is_timed(timer, slicer, tmp_path):
    results = []
    for name, patience in (("prints", 120), ("hangs", 15), ("prints", 120)):
        trial, timer.patience = Trial(planted(name), timer, 1e7, print), patience
        with timer.alone():
            result = trial.measure(library_of(slicer, name, tmp_path), 1)
        results.append((result.verdicts, len(result.launches)))
    assert results == [({}, 1), ({PLANTED: "hang"}, 0), ({}, 1)]


def random_layout(random, path, values, buffers, depth=0):
    """Packed, so that members are misaligned, and with arrays that have gaps."""
    slots, size = [], 0
    for member, kind in enumerate(random.sample([*TYPES, POINTER, POINTER], 6)):
        name, target, repeats = f"{path}.{member}", None, ()
        if kind == POINTER and depth < 1:
            target = random_layout(random, f"{name}[]", values, buffers, depth + 1)
            buffers[name] = Buffer(random.choice([0, 1, 37]), random.choice([0, 11]), random.choice([0, 3]))
        low, scale = random.choice([0, -3.5, 1e-6, 250, 7e4]), random.choice([1, 0.3, 1000, 1e19])
        fill = Fill(random.choice(PATTERNS), low, low + scale, random.choice([scale, -scale]))
        values[name] = random.choice([fill, fill, fill, -7, 2.75, 2**63 + 1])
        extent = Slot(name, kind).size
        for _ in range(random.randrange(3)):
            repeats = ((random.randint(1, 4), extent + random.choice([0, 0, 3])), *repeats)
            extent = repeats[0][0] * repeats[0][1]
        slots.append(Slot(name, kind, size, repeats, target))
        size += extent + random.randrange(2)
    return Layout(size, 1, tuple(slots))


def test_the_timer_fills_memory_with_the_bytes_of_the_harness(timer, slicer, tmp_path):
    timer.ask("load", library_of(slicer, "idles", tmp_path))
    covered = set()
    for seed in range(90):
        values, buffers = {}, {}
        parameter = Input("p", "p", random_layout(Random(seed), "p", values, buffers))
        signature, launch = Signature("", "", (parameter,), ()), harness.Launch(1, GRID, BLOCK, 0, values, buffers)
        parts = parts_of(signature, launch, {})
        assert prepare(timer, Launch("", GRID, BLOCK, 0, "exact", False, parts), "idles")
        address, text = timer.ask("inputs", 0, parts[-1].offset + parts[-1].size)
        memory = bytes.fromhex(text)
        layouts, pointers = element_layouts(signature), {}
        for part, (path, layout) in zip(parts, layouts.items(), strict=False):
            pointers[path] = address + part.offset + -(-buffers[path].before * layout.size // 256) * 256
        assert memory[parts[-1].offset :] == contents(parameter.layout, launch, pointers), seed
        for path, layout in layouts.items():
            before, count = buffers[path].before, buffers[path].count
            expected = contents(layout, launch, pointers, -before, before + count)
            start = pointers[path] - address - before * layout.size
            assert memory[start : start + len(expected)] == expected, (seed, path)
        covered |= {(slot.type, getattr(values[slot.path], "fill", None)) for slot in parameter.layout.slots}
    assert covered >= {(kind, pattern) for kind in TYPES for pattern in (*PATTERNS, None)}
