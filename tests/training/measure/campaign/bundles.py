"""Bundles, corpora and results that tests make by hand."""

from clangpass.tools.harness import harness
from clangpass.tools.harness.layout import POINTER, Input, Layout, Signature, Slot
from training.measure.campaign.building.inputs import parts_of
from training.measure.campaign.building.packing import Packer
from training.measure.campaign.bundle import Launch, Manifest
from training.measure.campaign.compression import pack_ptx
from training.measure.campaign.results import read_results
from training.store.opening import open_corpus

GRID, BLOCK, COUNT = (8, 1, 1), (64, 1, 1), 512


def number(name, kind="int32"):
    slot = Slot(name, kind)
    return Input(name, name, Layout(slot.size, slot.size, (slot,)))


def array(name, kind="float32"):
    return Input(name, name, Layout(8, 8, (Slot(name, POINTER, target=number(f"{name}[]", kind).layout),)))


def launch_of(inputs, values, *, variables=(), declared=None, output="exact", key="only", grid=GRID, can_repeat=False):
    signature = Signature("", "", tuple(inputs), tuple(variables))
    buffers = {path: harness.Buffer(COUNT) for path, slot in signature.slots.items() if slot.target}
    parts = parts_of(signature, harness.Launch(COUNT, grid, BLOCK, 0, values, buffers), declared or {})
    return Launch(key, grid, BLOCK, 0, output, can_repeat, parts)


def pack(path, kernels, ptx_of):
    packer = Packer(Manifest(90, 1, "13.0.88", "abc", []), 2**30)
    for kernel in kernels:
        assert packer.add(kernel, pack_ptx(ptx_of(kernel)))
    packer.write(path)
    return path


def corpus_of(path, hashes):
    with open_corpus(path, create=True) as corpus:
        statement = "INSERT INTO kernels (hash, name, origin, licence, harness) VALUES (?, 'a name', '', '', '')"
        corpus.executemany(statement, [(each,) for each in hashes])
    return path


def rows(database, query):
    with open_corpus(database) as corpus:
        return sorted(map(tuple, corpus.execute(query)))


def kernels_in(path):
    """No kernel may be there twice."""
    kernels = [kernel for _, kernel in read_results(path).kernels.values()]
    assert len({each.hash for each in kernels}) == len(kernels)
    return {each.hash: each for each in kernels}
