"""`corpus import`."""

import pytest

from tests.support import CLANGPASS, ROOT, WRAPPER, run
from tests.training.store.corpora import CARD, EMULATOR, corpus_command, dump, select, write_profile
from training.cli import main

SAMPLES = "SELECT gpu, kind, variant, nanoseconds, noise FROM samples ORDER BY kind, variant"


def imported(database, *profiles):
    return main(["corpus", "import", "--db", str(database), *map(str, profiles)])


def test_times_keep_their_kind_and_count_once(tmp_path, capsys):
    database, real = tmp_path / "c.db", write_profile(tmp_path / "real")
    rehearsed = write_profile(tmp_path / "rehearsed", gpu=EMULATOR.name, trial="t2", processes=["p2"])
    assert imported(database, real, rehearsed) == 0
    assert "real: 2 measured and 0 estimated samples are new" in capsys.readouterr().out
    assert select(database, SAMPLES) == [
        (gpu.name, kind, *times)
        for gpu, kind in ((EMULATOR, "estimated"), (CARD, "measured"))
        for times in (("block:2", 80_000, 0.01), ("original", 100_000, None))
    ]
    assert select(database, "SELECT name, tokens, harness FROM kernels") == [("k0", None, "no-source")]
    before = dump(database)
    assert imported(database, real, write_profile(tmp_path / "regrouped", trial="t3", processes=["p1", "p3"])) == 0
    assert "1 trial left out, whose processes" in capsys.readouterr().out
    assert dump(database) == before


def test_one_bad_profile_keeps_all_out(tmp_path, capsys):
    good, forged = write_profile(tmp_path / "good"), write_profile(tmp_path / "forged", gpu=EMULATOR.name)
    forged.write_text(forged.read_text().replace("estimated", "measured"))
    assert imported(tmp_path / "c.db", good, forged) == 1
    assert f"{forged} is damaged" in capsys.readouterr().err
    assert not (tmp_path / "c.db").exists()


@pytest.mark.full
def test_a_real_profile_joins_its_source_in_either_order(tmp_path):
    source, profile = ROOT / "tests/tools/tune/programs/relax.cu", tmp_path / "clangpass-profile.json"
    build = f"{WRAPPER} -arch=sm_90 {source} -o relax"
    run([CLANGPASS, "tune", "--rehearse", "--runs=1", "--build", build, "--", "./relax", "128", "200"], cwd=tmp_path)
    steps = [("import", profile), ("add", "--no-harnesses", source)]
    found = []
    for name, order in {"one.db": steps, "other.db": steps[::-1]}.items():
        for verb, *arguments in (*order, steps[0]):
            corpus_command(verb, tmp_path / name, *arguments)
        assert select(tmp_path / name, "SELECT count(*), count(tokens) FROM kernels") == [(3, 3)]
        joined = "samples JOIN launches ON launches.id = launch_id JOIN kernels ON kernels.id = kernel_id"
        found.append(sorted(select(tmp_path / name, f"SELECT name, kind, variant, nanoseconds FROM {joined}")))
    assert found[0] == found[1]
    assert {row[:2] for row in found[0]} == {("add", "estimated"), ("add_neighbours<int>", "estimated")}
