"""Tuning from end to end on the emulator, and builds that follow a profile."""

import json

import pytest

from tests.support import CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

MAKEFILE = f"relax: relax.cu input\n\t{WRAPPER} -arch=sm_90 $< -o $@\ninput:\n\techo default > $@\n"


def edit_profile(folder, **uses):
    """The emulator's times are the CPU's, so what they choose is chance."""
    profile = json.loads((folder / "clangpass-profile.json").read_text())
    for entry in profile["entries"]:
        entry["use"] = uses[entry["kernel"]["name"]]
    (folder / "clangpass-profile.json").write_text(json.dumps(profile))
    return profile["entries"]


def test_a_rehearsal_tunes_and_later_builds_follow_it_until_the_kernel_changes(relax, tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "input").write_text("mine")
    written = relax.stat().st_mtime_ns
    (tmp_path / "relax").touch()  # up to date, for make
    command = [CLANGPASS, "tune", "--rehearse", "--runs", "1", "--build", "make", "--", "./relax", "128", "60"]
    done = run(command, cwd=tmp_path)
    assert "PASS" in done.stderr
    assert ((tmp_path / "input").read_text(), relax.stat().st_mtime_ns) == ("mine", written)
    assert "kernel 'never_launched' was not timed" in done.stdout
    assert "add_neighbours<int>  <<<4+x16+, 32x8>>>  60" in done.stdout
    assert "easured" not in done.stdout
    assert "being timed" not in emulate(tmp_path / "relax", "128", "2", log=1).stderr

    entries = edit_profile(tmp_path, add="thread:8,strided", add_neighbours="block:2x2")
    assert {each["clock"] for each in entries} == {"estimated"}
    assert all(len(each["trials"][0]["twins"]) >= 3 for each in entries)
    (tmp_path / "out").mkdir()
    relax.write_text("// moved down\n" + relax.read_text().replace("+= step[i];", "+= 1 * step[i];"))
    done = run([WRAPPER, *FLAGS, relax, "-o", "a"], cwd=tmp_path / "out")
    assert done.stderr == (
        f"clangpass: warning: {relax}:7: kernel 'add' has changed since it was tuned, so its entry in "
        "../clangpass-profile.json has expired; run `clangpass tune`\n"
    )
    assert variants_run(emulate(tmp_path / "out/a", "128", "1")) == [None, "block2x2"]
    assert variants_run(emulate(tmp_path / "out/a", "64", "1")) == [None, None]


@pytest.mark.full
def test_force_outranks_a_profile_and_analyze_names_its_source(relax, tmp_path):
    run([CLANGPASS, "tune", "build", "--all", "--", WRAPPER, *FLAGS, relax, "-o", "a"], cwd=tmp_path)
    ran = variants_run(emulate(tmp_path / "a", "256", "33"))
    assert (len(set(ran[::2])), len(set(ran[1::2]))) == (15, 27)  # all that remap, or leave a whole warp
    run([CLANGPASS, "tune", "import"], cwd=tmp_path)
    edit_profile(tmp_path, add="original", add_neighbours="block:2x2")

    def decisions(**variables):
        done = run([CLANGPASS, "analyze", "--json", relax, "--", "-arch=sm_90"], **variables)
        return [(each["source"], each["variant"]) for each in json.loads(done.stdout)["kernels"][:2]]

    assert decisions() == [("profile", None), ("profile", "block:2x2")]
    assert decisions(force="thread:2") == [("forced", "thread:2")] * 2
    assert {source for source, _ in decisions(profile="off")} == {"model"}


@pytest.mark.full
@pytest.mark.parametrize(
    "flags", ["-rdc=true -std=c++11", "--default-stream=per-thread -O2 -Xcompiler=-Wall,-Wextra,-Werror"]
)
def test_several_source_files_and_threads_share_one_file_of_times(tmp_path, flags):
    kernel = "static __global__ void fill(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }\n"
    (tmp_path / "fill.h").write_text(kernel)
    (tmp_path / "b.cu").write_text('#include "fill.h"\nvoid other(int* x) { fill<<<16, 256>>>(x); }\n')
    (tmp_path / "a.cu").write_text("""#include <cstdio>\n#include <thread>\n#include "fill.h"
        void other(int*);
        int main() {
          int *x, *y;
          cudaMallocManaged(&x, 1 << 14), cudaMallocManaged(&y, 1 << 14);
          cudaMemset(x, 0, 1 << 14), cudaMemset(y, 0, 1 << 14);
          std::thread second([=] { for (int i = 0; i < 20; ++i) other(y); cudaDeviceSynchronize(); });
          void* arguments[] = {&x};
          cudaLaunchAttribute attribute = {cudaLaunchAttributePriority, {}, {}};
          const cudaLaunchConfig_t config = {dim3(16), dim3(256), 0, nullptr, &attribute, 1};
          for (int i = 0; i < 10; ++i) cudaLaunchKernel((const void*)fill, 16, 256, arguments, 0, 0);
          for (int i = 0; i < 10; ++i) cudaLaunchKernelEx(&config, fill, x);
          attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = 1;  // so it is not timed
          cudaLaunchKernelEx(&config, fill, x);
          second.join(), cudaDeviceSynchronize();
          std::puts(x[4095] == 21 && y[0] == 20 ? "PASS" : "FAIL");
        }""")
    folder = 'odd "name" %s\\ü'
    build = f"{WRAPPER} -arch=sm_90 -cudart shared {flags} a.cu b.cu -o a"
    run([CLANGPASS, "tune", "build", "--times", folder, "--build", build], cwd=tmp_path)
    assert len(set(variants_run(emulate(tmp_path / "a")))) == 5
    (times,) = (tmp_path / folder).iterdir()
    assert times.read_text().count("\n[") == 40
    assert "fill " in run([CLANGPASS, "tune", "import", folder], cwd=tmp_path).stdout


@pytest.mark.full
def test_a_kernel_that_differs_by_architecture_follows_its_profile_and_an_illegal_choice_is_named(relax, tmp_path):
    text = relax.read_text().replace(
        "sum[i] += step[i];", "\n#if __CUDA_ARCH__ >= 900\n+\n#endif\n(sum[i] += step[i]);"
    )
    relax.write_text(text.replace("  if (x < side &&", "  __syncthreads();\n  if (x < side &&"))
    command = [WRAPPER, *FLAGS, "-w", "-gencode=arch=compute_80,code=sm_80", relax, "-o", "a"]
    run([CLANGPASS, "tune", "build", "--", *command], cwd=tmp_path)
    emulate(tmp_path / "a", "128", "10")
    run([CLANGPASS, "tune", "import"], cwd=tmp_path)
    edit_profile(tmp_path, add="block:8", add_neighbours="thread:2,loop")
    for words in (command, [each for each in command if "gencode" not in str(each)]):
        (warning,) = run(words, cwd=tmp_path).stderr.splitlines()
        assert "kernel 'add_neighbours' cannot have thread:2,loop, which clangpass-profile.json names: it" in warning
        assert variants_run(emulate(tmp_path / "a", "128", "1")) == ["block8", None]


def test_a_damaged_profile_is_named_and_the_build_goes_on(relax, tmp_path):
    (tmp_path / "clangpass-profile.json").write_text('{"format": 9}')
    done = run([WRAPPER, *FLAGS, "-c", relax], cwd=tmp_path, strict=0)
    assert "clangpass-profile.json has format 9" in done.stderr
    assert (tmp_path / "relax.o").exists()


def test_with_no_gpu_it_names_the_three_steps_and_does_nothing(tmp_path):
    command = [CLANGPASS, "tune", "--build", "touch built", "--", "./app"]
    done = run(command, cwd=tmp_path, check=False, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert all(each in done.stderr for each in ("no usable GPU", "tune build --build 'touch built'", "tune import"))


@pytest.mark.parametrize(("build", "cause"), [("true", "compiled no kernel through clangpass"), ("exit 3", "status 3")])
def test_a_build_that_makes_nothing_to_tune_is_an_error(tmp_path, build, cause):
    done = run([CLANGPASS, "tune", "build", "--build", build], cwd=tmp_path, check=False)
    assert (done.returncode, cause in done.stderr) == (2, True)
