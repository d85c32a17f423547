"""Reads from the disassembly what ptxas fused, and checks twins again with that in place of the build's rule.

    python -m tests.check.machine_code FILE.ptx...

Each floating-point instruction of the PTX is given a line of its own, by which nvdisasm then names its machine code.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import nvidia

from clangpass.check.fusing import FUSED, ROUNDED, is_product
from clangpass.check.twins import Original
from clangpass.check.verdict import Terms
from clangpass.records.variant import NAME_MARK, Variant
from ir_features.emulator.twins import variant_in
from ir_features.ptx import parse_module
from ir_features.ptx.operands import call_tree
from ir_features.symbols import demangle

NVDISASM = next(each for folder in nvidia.__path__ for each in Path(folder).glob("*/bin/nvdisasm"))
_ARITHMETIC = re.compile(r"^[ \t{]*(?:@\S+ )?(?:add|sub|mul|fma|div|rcp)\.[\w.]*f(?:16|32|64)[^;]*;", re.MULTILINE)
_BODY = re.compile(r"^\{\n", re.MULTILINE)
_MACHINE = re.compile(r'//## File "k", line (\d+)|\*/\s+(?:@\S+ )?(\w+)\S* ([^;]*);')
_SUMS = {"FADD": False, "DADD": False, "HADD2": False, "FFMA": True, "DFMA": True, "HFMA2": True}
_ELSEWHERE = 1


def numbered(ptx):
    lines = iter(range(_ELSEWHERE + 1, sys.maxsize))
    located = _ARITHMETIC.sub(lambda found: f".loc 1 {next(lines)} 0\n{found[0]}\n.loc 1 {_ELSEWHERE} 0\n", ptx)
    located = _BODY.sub(rf"\g<0>.loc 1 {_ELSEWHERE} 0\n", located)
    return f'{located}\n.file 1 "k"\n'


def disassemble(ptx, entries):
    """For each numbered sum that is left: None if it is not fused, and else the line that made its other term."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(ptx, encoding="latin-1")
        target = re.search(r"^\.target (\w+)", ptx, re.MULTILINE)[1]
        subprocess.run(
            ["ptxas", "-w", "-lineinfo", f"-arch={target}", f"--entry={','.join(entries)}", "k.ptx", "-o", "k.cubin"],
            cwd=folder,
            check=True,
        )
        text = subprocess.run([NVDISASM, "-c", "-g", "k.cubin"], cwd=folder, check=True, capture_output=True).stdout
    return read_machine_code(text.decode("latin-1"))


def read_machine_code(text):
    found, made_by, line = defaultdict(set), {}, 0
    for number, opcode, operands in _MACHINE.findall(text):
        line = int(number or line)
        registers = [re.sub(r"[-|]|\..*", "", each).strip() for each in operands.split(",")]
        # `HFMA2 R0, -RZ, RZ, 0, 0` sets a register.
        if opcode.removeprefix("U") in _SUMS and registers[1:3] != ["RZ", "RZ"]:
            is_fused = _SUMS[opcode.removeprefix("U")] and registers[2] != "1"
            found[line].add(made_by.get(registers[-1], 0) if is_fused else None)
        made_by[registers[0]] = made_by.get(registers[-1], 0) if "MOV" in opcode or opcode == "R2UR" else line
    return found


def as_assembled(compiled, machine, tally):
    """Replaces what the rule says of each sum by what ptxas did."""
    makers = {}
    for op in compiled.program.ops:
        how, line = compiled.fusing.get(op), op.source.location and op.source.location[1]
        terms = [makers.get(each) for each in op.ins]
        if op.opcode in ("mov", "neg") or is_product(op):
            makers[op.outs[0]] = line if is_product(op) else terms[0]
        if not how or op.opcode in ("fma", "mad"):
            continue
        done = machine.get(line, set())
        # Where there are two products, it fuses the one with fewer uses, or the first.
        uses = [int(each.split()[-1]) if all(how) else not each for each in how]
        expected = uses.index(min(uses)) if any(how) else None
        if not done:
            actual = expected
        elif done == {None}:
            actual = None
        elif None in done:
            actual = "both"
        elif all(terms) and terms[0] != terms[1] and not done.isdisjoint(terms):
            actual = 1 if terms[0] in done else 0
        else:
            actual = expected if expected is not None else int(not terms[0])
        tally["sums" if done else "sums that ptxas merged or removed"] += 1
        tally["sums that ptxas fused"] += bool(done) and actual is not None
        tally["sums not fused as the rule expects"] += actual != expected
        outcomes = {None: (ROUNDED, ROUNDED), 0: (FUSED, ROUNDED), 1: (ROUNDED, FUSED), "both": ("both", "both")}
        yield op, outcomes[actual], actual != expected


def twins_in(module):
    entries = {demangle(each.name): each for each in module.functions.values() if each.is_entry}
    for signature, twin in entries.items():
        plain = re.sub(r"\(clangpass::Shape(, )?", "(", re.sub(rf"{NAME_MARK}\w+", "", signature))
        if NAME_MARK in signature and (original := entries.get(plain) or entries.get(plain.partition("(")[0])):
            yield original, twin


def _is_left_to_ptxas(module, entry):
    text = "".join(each.text for each in call_tree(module, entry))
    return all(re.search(rf"\b({each})\.(?!r[nzmp])[\w.]*f(16|32|64)", text) for each in ("mul|div|rcp", "add|sub"))


def compare(ptx, tally):
    """Yields the twins that the build's rule passes, but that round otherwise in machine code."""
    ptx = numbered(ptx)
    module = parse_module(ptx)
    pairs = list(twins_in(module))
    tally["twins"] += len(pairs)
    pairs = [pair for pair in pairs if any(_is_left_to_ptxas(module, each) for each in pair)]
    tally["twins with products and sums that have no rounding modifier"] += len(pairs)
    machine = disassemble(ptx, {each.name for pair in pairs for each in pair}) if pairs else {}
    for entry, twin in pairs:
        has_warps = bool(re.search(r"shfl|vote|match|redux|\.volatile", entry.text))
        terms = Terms(Variant.parse(variant_in(twin.name)), "bar." in twin.text or "barrier." in twin.text, has_warps)
        original = Original(module, entry)
        kernels = (original.compiled, original.compile(module, twin))
        sums = [list(as_assembled(each, machine, tally)) for each in kernels]
        # Elsewhere, sums that the rule finds alike are fused alike.
        if any(is_unexpected for each in sums for _, _, is_unexpected in each):
            tally["twins that are checked again"] += 1
            for kernel, own in zip(kernels, sums, strict=True):
                kernel.fusing |= {op: how for op, how, _ in own}
            by_rule = Original(module, entry).check(module, twin, terms).finding
            if by_rule == "same" and original.check_compiled(kernels[1], terms).finding != "same":
                yield twin.name


if __name__ == "__main__":
    totals = Counter()
    for path in sys.argv[1:]:
        for name in compare(Path(path).read_text(encoding="latin-1"), totals):
            totals["twins that pass, and differ in machine code"] += 1
            print(f"{path}: {demangle(name)}")
    print("\n".join(f"{count:7} {what}" for what, count in sorted(totals.items())))
