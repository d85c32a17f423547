"""Texture and surface objects."""

import pytest

pytestmark = pytest.mark.xdist_group("textures")


@pytest.fixture
def textures(program):
    return program("textures.cu", "--extended-lambda")


@pytest.mark.parametrize("scenario", ["linear_memory", "pitched_memory", "addressing", "shapes", "formats", "surfaces"])
def test_fetches_follow_the_programming_guide(textures, expect_pass, scenario):
    expect_pass(textures, scenario)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [("surface_overrun", "out-of-bounds surface access at byte 16"), ("destroyed_texture", "is not a texture object")],
)
def test_a_bad_access_faults(textures, emulate, scenario, message):
    assert message in emulate(textures, scenario).fault
