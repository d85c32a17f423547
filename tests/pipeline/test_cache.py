"""A hit gives what a miss would, and no state of the cache harms a build."""

import fcntl
import json
import os
import random
import subprocess
import sys

import pytest

from clangpass.pipeline.remembering import recall, remember
from clangpass.support.cache import statistics
from clangpass.support.cache.keys import key_of
from clangpass.support.cache.store import Store
from tests.constant_model import export_constant
from tests.driver.programs import EMPTY_PROFILE, KERNEL, MAIN, compiled, write, write_program
from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, environment, run, variants_run

TEMPLATES = """template <int N> __device__ int at() { return N * blockIdx.x + threadIdx.x; }
template <class T> struct Cell { static __device__ T one() { return threadIdx.x; } };
template <class T> __global__ void k(T* p) { p[at<64>()] = 1; }
template <> __global__ void k(int* p) { p[at<32>()] = Cell<int>::one(); }
template __global__ void k(float*);
__global__ void plain(float* p) { p[at<16>()] = Cell<float>::one(); }
"""
SMALL = Store("small", 1, 1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLANGPASS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def state():
    return json.loads(run([CLANGPASS, "cache", "--json"]).stdout)


def lookups():
    return (found := state())["hits"], found["misses"]


def test_a_hit_says_and_runs_the_same_without_libclang_or_the_model(tmp_path):
    write_program(tmp_path)
    command = [WRAPPER, *FLAGS, "twice.cu", "main.cu"]
    for forced in ("", "block:4"):
        variables = {"force": forced, "log": 1, "cache_dir": tmp_path / "cache", "PYTHONPROFILEIMPORTTIME": 1}
        first, second = (run(command, cwd=tmp_path, **variables).stderr.splitlines() for _ in range(2))
        assert [each for each in first if "kernel '" in each] == [each for each in second if "kernel '" in each] != []
        assert any(each.endswith(" clang.cindex") for each in first)
        assert not [each for each in second if each.endswith((" clang.cindex", " numpy", " llvmlite"))]
    assert variants_run(emulate(tmp_path / "a.out")) == ["block4", "block4"]


def test_an_edit_of_the_hosts_side_alone_is_built(tmp_path):
    for value in (1, 2):
        host = f'#ifndef __CUDA_ARCH__\n  printf("value {value}\\n");\n#else\n\n#endif\n  VERIFY'
        write(write_program(tmp_path), {"main.cu": KERNEL + MAIN.replace("  VERIFY", host)})
        run([WRAPPER, *FLAGS, "main.cu"], cwd=tmp_path, force="block:4")
        done = emulate(tmp_path / "a.out")
        assert (done.stdout.splitlines()[0], variants_run(done)) == (f"value {value}", ["block4", "block4"])


def test_whatever_decides_is_in_the_key(cache, tmp_path):
    write(tmp_path, {"a.cu": '#include "k.h"\n', "k.h": KERNEL})
    model = {"model": tmp_path / "model.onnx"}
    export_constant(model["model"], {"block:2": 1.5})
    assert (
        compiled(tmp_path, "a.cu", **model) == compiled(tmp_path, "a.cu", "-o", "b.o", **model) == {"twice": "block:2"}
    )
    assert lookups() == (1, 1)
    stamp = os.stat(model["model"]).st_mtime_ns
    export_constant(model["model"], {"block:4": 1.5})
    os.utime(model["model"], ns=(stamp, stamp))
    assert compiled(tmp_path, "a.cu", **model) == {"twice": "block:4"}
    assert compiled(tmp_path, "a.cu", "-Xptxas=-O0", **model) == {"twice": "block:4"}
    assert compiled(write(tmp_path, {"clangpass-profile.json": EMPTY_PROFILE}), "a.cu", **model)
    assert compiled(write(tmp_path, {"k.h": KERNEL.replace("2;", "clock();")}), "a.cu", **model) == {
        "twice": "special-register"
    }
    assert lookups() == (1, 5)
    assert state()["left_alone"] == {"special-register": 1}


def test_the_precompiled_header_changes_no_twin(tmp_path):
    """With it, libclang lists a file's declarations in another way."""
    command = [CLANGPASS, "rewrite", write(tmp_path, {"a.cu": TEMPLATES}) / "a.cu"]
    with_header, without = (run(command, force="thread:2", cache_size=size).stdout for size in ("", 0))
    assert with_header == without
    assert with_header.count("coarsened as") == 3


def test_damaged_entries_are_made_again(cache, tmp_path):
    expected = compiled(write(tmp_path, {"a.cu": KERNEL}), "a.cu", force="block:4")
    chance = random.Random(1)
    for damage in (lambda old: old[: len(old) // 2], lambda old: old[:200] + chance.randbytes(8) + old[208:]):
        for file in filter(os.path.isfile, cache.rglob("*")):
            file.write_bytes(damage(file.read_bytes()))
        assert compiled(tmp_path, "a.cu", force="block:4") == expected == {"twice": "block:4"}
        assert lookups() == (0, 1)
    compiled(tmp_path, "a.cu", force="block:4")
    assert lookups() == (1, 1)


@pytest.mark.parametrize("variables", [{"cache_dir": "a.cu/cache"}, {"cache_dir": "cache", "cache_size": 0}])
def test_with_no_usable_cache_a_build_is_silent_and_has_twins(variables, tmp_path):
    done = run([WRAPPER, "-c", "a.cu"], cwd=write(tmp_path, {"a.cu": KERNEL}), force="block:4", **variables)
    assert done.stderr == ""
    assert b"_clangpass_block4" in (tmp_path / "a.o").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["a.cu", "a.o"]


def test_a_full_disk_keeps_the_old_entry_and_leaves_nothing(cache):
    SMALL.put(key := key_of(1), b"old")
    program = f"""
import resource
from clangpass.support.cache import statistics, store
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
store.Store("small", 1, 1).put("{key}", bytes(100_000))
statistics.count([("sources", "hit")])
"""
    run([sys.executable, "-B", "-c", program])
    assert (SMALL.get(key), len(SMALL.sizes()), lookups()) == (b"old", 1, (0, 0))


def test_sixteen_writers_and_readers_see_whole_entries_and_keep_to_the_size(cache):
    program = """
import random, sys
from clangpass.support.cache import keys, statistics, store
small, chance = store.Store("small", 1, 1), random.Random(sys.argv[1])
for _ in range(150):
    number = chance.randrange(40)
    content = bytes([number]) * 20_000
    assert small.get(keys.key_of(number)) in (None, content)
    small.put(keys.key_of(number), content)
statistics.count([("sources", "hit")])
"""
    variables = environment(cache_size="400K")
    workers = [subprocess.Popen([sys.executable, "-c", program, str(seed)], env=variables) for seed in range(16)]
    assert [each.wait() for each in workers] == [0] * 16
    assert 0 < sum(SMALL.sizes()) <= 400_000
    assert 0 < lookups()[0] <= 16


def test_the_least_recently_used_go_first_and_so_does_what_a_kill_left(cache, monkeypatch):
    monkeypatch.setenv("CLANGPASS_CACHE_SIZE", "17K")
    shard = cache / "small" / "00"
    write(shard, {"killed.partial": "half"})
    os.utime(shard / "killed.partial", (5, 5))
    for number in range(4):
        SMALL.put(key_of(number), b"x")
        os.utime(shard / key_of(number), (10 + number, 10 + number))
        assert not (shard / "killed.partial").exists()
    SMALL.get(key_of(0))
    SMALL.put(key_of(4), b"x")
    assert [number for number in range(5) if SMALL.get(key_of(number))] == [0, 2, 3, 4]


def test_an_entry_cannot_run_code(cache, tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    remember(key_of(1), Planted())
    assert recall(key_of(1), object) is None
    assert not (tmp_path / "ran").exists()


def test_a_lock_that_is_never_released_costs_only_the_count(cache):
    statistics.count([("sources", "hit")])
    with open(cache / "statistics.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        statistics.count([("sources", "hit")])
    assert lookups() == (1, 0)


def test_the_command_shows_fallbacks_and_clears_only_its_own(cache, tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "model.onnx": "damaged", "cache/notes.txt": "mine"})
    compiled(tmp_path, "a.cu", force="block:4")
    compiled(tmp_path, "a.cu", "-G")
    compiled(tmp_path, "a.cu", model="model.onnx", strict=0)
    shown = run([CLANGPASS, "cache"]).stdout
    assert "1 seen, 1 legal, 1 coarsened" in shown
    assert "1  the build uses -G\n" in shown
    assert "1  cannot use the model model.onnx" in shown
    assert state()["entries"] == 5  # two stages, single kernels' results, the headers and the hook
    run([CLANGPASS, "cache", "clear"])
    assert [state()[name] for name in ("entries", "misses", "fallbacks")] == [0, 0, {}]
    assert (cache / "notes.txt").read_text() == "mine"
