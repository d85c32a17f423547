"""Programs written against the rewriter's own weak points. Each kernel runs as a twin or is refused as listed."""

import re

import pytest

from ir_features.ptx import parse_module
from tests.catalog import ONLY_BUILT, PITFALLS, header
from tests.support import CASES, CLANGPASS, FLAGS, WRAPPER, emulate, run, variants_run

FOLDER = CASES / "pitfalls"
REFUSED = {
    "asm_register_declared_in_own_statement": {"cube": "inline-assembly"},
    "asm_scope_and_return": {"clamp_scoped": "inline-assembly", "leave_early": "inline-assembly"},
    "carry_flag_across_asm_statements": {"add_wide": "inline-assembly", "subtract_wide": "inline-assembly"},
    "child_kernel_on_local_lambda": {"parent": "parse-error", "direct": "parse-error", "child": "twin-unmatched"},
    "copies_of_another_type": {"local_class": "index-outside-body"},
    "extern_constant_declared_in_kernel": {"scaled": "static-local"},
    "kernel_body_for_each_architecture": {"hidden_in_one": "index-outside-body"},
    "kernel_name_in_init_capture": {"captured": "function-name"},
    "kernel_name_seen_by_system_header": {"by_type": "function-name", "by_default_argument": "function-name"},
    "kernel_name_seen_by_helpers": {"tag_with_type": "function-name", "trace": "function-name"},
    "lambda_called_by_another_thread": dict.fromkeys(["shuffled", "queued", "only_calls"], "escaping-lambda"),
    "lock_that_looks_like_cas_retry": {"versioned_lock": "may-wait"},
    "ordinary_loops_that_do_not_wait": {
        **dict.fromkeys(["bfs_expand", "scatter_rows", "streaming", "bubble"], "may-wait"),
        "constant_table": "static-local",
    },
    "pragmas_and_names_in_copied_text": {
        **dict.fromkeys(["in_body", "in_helper"], "lasting-pragma"),
        "greek": "parse-error",
    },
    "template_heads_and_pairing": {"same_type": "twin-unmatched"},
    "text_that_breaks_when_copied": {"assign_only": "twin-failed"},
    "wait_relayed_through_own_atomic": {"wait_for_last_warp": "may-wait"},
}


@pytest.mark.parametrize("name", PITFALLS)
def test_pitfall(name, tmp_path):
    is_faulty = "twin-failed" in REFUSED.get(name, {}).values()
    command = [WRAPPER, *FLAGS, *header(name, "flags"), f"{name}.cu", "-o", tmp_path / "program"]
    log = run(command, cwd=FOLDER, force="thread:4;block:4", log=1, strict=int(not is_faulty)).stderr
    assert dict(re.findall(r"kernel '(\w+)' left alone: .*\[(.*)\]", log)) == REFUSED.get(name, {})
    for pick, variant in enumerate([] if name in ONLY_BUILT else ["thread4", "block4"]):
        ran = set(variants_run(emulate(tmp_path / "program", pick=pick)))
        assert (variant in ran) == ("coarsened as" in log)
        assert None not in ran or name in REFUSED


def test_a_twin_folds_no_approximate_instruction_that_its_original_runs(tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void k(float* p) { p[blockIdx.x] = __sinf(blockIdx.x % 4 + 0.3f); }")
    run([WRAPPER, "-c", "--keep", "a.cu"], cwd=tmp_path, force="block:4")
    functions = parse_module((tmp_path / "a.ptx").read_text()).functions.values()
    # The original; four interleaved copies and the sequential form.
    assert sorted(function.text.count("sin.approx") for function in functions) == [1, 5]


@pytest.mark.parametrize(
    ("setting", "is_tested_early"),
    [
        ("int off; if (w != 0) off = 4 * in[w];", False),
        ("int off; off = 4 * in[w];", True),
        ("int off = 4 * in[w];", True),
    ],
)
def test_a_twin_reads_no_variable_before_it_has_a_value(setting, is_tested_early, tmp_path):
    (tmp_path / "a.cu").write_text(f"""__global__ void k(const int* in, int* out, int n, int w) {{
  {setting}
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {{ int v = in[i]; if (w) v += in[i + off]; out[i] = v; }}
}}""")
    twin = run([CLANGPASS, "rewrite", "a.cu"], cwd=tmp_path, force="thread:4").stdout.partition("k_clangpass_thread4")[
        2
    ]
    assert ("+ off" in twin.partition("if (w)")[0]) == is_tested_early
