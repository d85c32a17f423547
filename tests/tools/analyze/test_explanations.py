"""What moves the shipped model's scores in a real compile, and what must not."""

import json

import pytest

from tests.support import CLANGPASS, run

SOURCE = """\
__global__ void plain(float* out, const float* in, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2.0f * in[i];
}
__global__ void respelled(float *b,const float *a,float *total,int count)
{ /* every name differs */ int   k = blockIdx.x*blockDim.x
      + threadIdx.x;  // and so does the layout
  if(k<count)
    b[k]=2.0f*a[k]; }
__global__ void summing(float* out, const float* in, float* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2.0f * in[i];
  if (i < n) atomicAdd(sum, in[i]);
}
"""
pytestmark = pytest.mark.xdist_group("explanations")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "k.cu"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def kernels(source):
    done = run([CLANGPASS, "analyze", "--json", "--explain", "k.cu", "--", "-arch=sm_90"], cwd=source.parent)
    return {each["name"]: each for each in json.loads(done.stdout)["kernels"]}


def test_names_layout_and_comments_leave_the_scores_as_they_are(kernels):
    assert kernels["plain"]["scores"] == kernels["respelled"]["scores"]


def test_other_work_and_another_size_change_them(kernels):
    variant, by_waves = (kernels["plain"]["explanation"][key] for key in ("variant", "by_waves"))
    assert kernels["plain"]["scores"][variant] == by_waves["96"] > kernels["summing"]["scores"][variant] + 0.1
    assert by_waves["3"] > by_waves["96"] + 0.05  # its data fits the L2


def test_the_line_that_costs_a_kernel_its_twin_comes_first(kernels):
    explanation = kernels["summing"]["explanation"]
    first = explanation["lines"][0]
    assert (first["line"], first["text"]) == ("k.cu:13", "if (i < n) atomicAdd(sum, in[i]);")
    assert first["without"] > explanation["from_tokens"] + 0.1
    assert "atomics" in [each["name"] for each in explanation["features"]]


@pytest.mark.full
def test_the_text_shows_the_same(source):
    text = run([CLANGPASS, "analyze", "--explain", "k.cu", "--", "-arch=sm_90"], cwd=source.parent).stdout
    assert "x  k.cu:13  if (i < n) atomicAdd(sum, in[i]);" in text
    assert text.count("by waves: ") == 3
