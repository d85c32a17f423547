"""What the default build does at the sizes that people run: the cases of cases/real_size, on an H100.

With an argument a case makes its real launch, of which a sample is counted. Its `// wants:` lines are `twin`, the
highest ratio of a count to the plain build's, or with `_at_least` the lowest. Without one it checks itself, at a small
size.
"""

import math
import re

import pytest

from ir_features.emulator import run_program
from ir_features.emulator.twins import variant_in
from tests.support import CASES, build, emulate, environment


def real_launch(program, **variables):
    run = run_program([program, "real"], gpu="sm_90", sample=True, capture_output=True, env=environment(**variables))
    (launch,) = run.launches
    assert (run.returncode, launch["doubt"]) == (0, "")
    blocks = math.prod(launch["grid"])
    return launch | {"blocks": blocks, "warps": blocks * math.ceil(math.prod(launch["block"]) / 32)}


@pytest.mark.parametrize("source", sorted((CASES / "real_size").glob("*.cu")), ids=lambda path: path.stem)
def test_the_real_launch_gets_what_it_wants_from_a_twin_that_is_right(source, tmp_path):
    text = source.read_text()
    flags = " ".join(re.findall(r"^// flags: (.*)", text, re.MULTILINE)).split()
    is_for_h100 = not any(each.startswith("-arch") for each in flags)
    program = build(tmp_path, [source], *flags, sm_90=is_for_h100)
    plain, default = real_launch(program, disable=1), real_launch(program)
    variant = variant_in(default["kernel"])
    assert variant_in(plain["kernel"]) is None
    wants = re.findall(r"^// wants: (\w+?)(_at_least)?(?: (.*))?$", text, re.MULTILINE)
    assert wants
    for count, is_lowest, limit in wants:
        if count == "twin":
            assert variant
        else:
            ratio = default[count] / plain[count]
            assert ratio >= float(limit) if is_lowest else ratio <= float(limit), (variant, count, ratio)
    if variant:
        program = build(tmp_path, [source], *flags, sm_90=is_for_h100, force=variant)
    assert {variant_in(each["kernel"]) for each in emulate(program, gpu="sm_90").launches} == {variant}
