"""The twin that the architecture page shows is the one that the rewriter writes."""

import re

from tests.support import CLANGPASS, ROOT, run


def test_the_pages_twin_is_real(tmp_path):
    kernel, twin, _ = re.findall(
        r"```cuda\n(.*?)```", (ROOT / "docs/development/architecture.md").read_text(), re.DOTALL
    )
    (tmp_path / "saxpy.cu").write_text(kernel)
    listing = run([CLANGPASS, "rewrite", "saxpy.cu", "--", "-arch=sm_90"], cwd=tmp_path, force="thread:2").stdout
    assert re.sub(r" +// \d", "", twin) in listing.replace("::clangpass::", "")
