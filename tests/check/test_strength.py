"""The check alone stops nine in ten of the twins that a broken rewriter gets wrong."""

from collections import Counter

import pytest

from tests.check.strength import measure


def test_it_fails_a_twin_that_picks_another_overload():
    assert dict(measure(["hoisted_load_picks_other_overload"]))["hoisted_load_picks_other_overload"].keys() == {
        "twin-differs"
    }


@pytest.mark.full
def test_nine_in_ten():
    findings = sum((each for _, each in measure()), Counter())
    assert findings.total() > 80
    assert findings["passed"] <= findings.total() / 10
