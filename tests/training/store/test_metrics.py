"""Dash's measures, on cases that can be worked out on paper, and against scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score

from training.store import metrics


def test_quartiles_split_each_feature_on_its_own():
    matrix = np.array([[1, 2, 3, 4, 5, 6, 7, 800], [0, 0, 0, 0, 0, 0, 0, 0.1], [0.3, 0.1 + 0.2] * 4]).T
    assert metrics.quartiles(matrix).T.tolist() == [[0, 0, 1, 1, 2, 2, 3, 3], [0] * 7 + [3], [0] * 8]
    assert metrics.breadth(matrix) == 5


def test_breadth_does_not_grow_with_copies_of_the_same_kernels():
    matrix = np.random.default_rng(1).integers(0, 9, (41, 3)).astype(float)
    strings = {tuple(each) for each in metrics.quartiles(matrix)}
    assert metrics.breadth(matrix) == len(strings) == metrics.breadth(np.tile(matrix, (5, 1))) < len(matrix)


def test_univariate_richness_adds_features_by_variance():
    matrix = np.array([[0, 1, 0, 1], [5, 5, 5, 5], [0, 0, 2, 2], [0, 0, 3, 3]], float).T
    found = metrics.univariate_richness(matrix, ["odd", "constant", "half", "same half"])
    assert found.names == ["same half", "half", "odd"]
    assert found.explained_variance == pytest.approx([9 / 14, 13 / 14, 1])
    assert found.entropy == pytest.approx([1, 1, 2])


def test_principal_richness_is_of_the_true_components_only():
    random = np.random.default_rng(2)
    matrix = np.tile(random.random((200, 3)) @ random.random((3, 7)), (2, 1))
    found, reference = metrics.principal_richness(matrix), PCA(3).fit(matrix)
    assert found.explained_variance == pytest.approx(reference.explained_variance_ratio_.cumsum())
    projected = reference.transform(matrix)
    assert found.entropy == pytest.approx([metrics.entropy(metrics.events(projected[:, :n])) for n in (1, 2, 3)])
    assert found.entropy[0] == pytest.approx(2)


@pytest.mark.parametrize("seed", range(3))
def test_the_labels_contributions_sum_to_the_mutual_information(seed):
    random = np.random.default_rng(seed)
    samples = random.integers(0, 6, 300)
    labels = (samples + random.integers(0, 2, 300)) % 4
    found = metrics.information(samples, labels)
    assert found.total == pytest.approx(mutual_info_score(samples, labels) / np.log(2))
    assert found.by_chance < 0.1 < found.total


def test_events_of_one_kernel_each_tell_nothing_beyond_chance():
    found = metrics.information(np.arange(8), np.array([0, 0, 0, 0, 1, 1, 2, 2]))
    assert found.by_label == pytest.approx([0.5, 0.5, 0.5])
    assert found.by_chance == pytest.approx(found.total)
