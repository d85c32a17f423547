from pathlib import Path

import pytest

from predictor.traffic import TrafficModel
from tests import support


@pytest.fixture(scope="session")
def model():
    return TrafficModel.load()


@pytest.fixture(scope="session")
def everyday(tmp_path_factory):
    return support.build(tmp_path_factory.mktemp("everyday"), [Path(__file__).with_name("everyday.cu")], disable=1)
