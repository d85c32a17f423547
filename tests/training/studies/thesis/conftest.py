import pytest
import torch

from training.studies.thesis.work_folder import Store


@pytest.fixture(autouse=True)
def one_thread():
    """These networks are too small to gain from more, and other tests want the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
    torch.set_flush_denormal(False)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "work", lambda line: None)
