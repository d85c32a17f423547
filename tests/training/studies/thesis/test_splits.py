"""No grouped split has a kernel, or a copy of it, on both sides."""

from random import Random

import numpy as np
import pytest

from tests.training.studies.thesis.made_up import kernels, write_mapping
from training.errors import TrainingError
from training.studies.thesis import networks
from training.studies.thesis.augmentation import permute_parameters, rename_variables
from training.studies.thesis.cases import code_alone
from training.studies.thesis.mapping import Mapping
from training.studies.thesis.mapping_data import read_mapping
from training.studies.thesis.settings import Settings
from training.studies.thesis.splits import check_apart, grouped, kernel_groups
from training.studies.thesis.trainer import Lesson

pytestmark = pytest.mark.xdist_group("thesis")


def copy_of(tokens, random):
    return rename_variables(permute_parameters(tokens, random), random)


@pytest.fixture
def mapping(tmp_path, store):
    write_mapping(tmp_path)
    return Mapping(read_mapping(tmp_path), Settings(), 3, [1], store)


@pytest.mark.parametrize("seed", range(5))
def test_copies_stay_with_their_original(seed):
    random, distinct = Random(seed), kernels(12)
    originals = np.array([random.randrange(12) for _ in range(80)])
    tokens = [copy_of(distinct[each], random) for each in originals]
    labels = np.array([[random.randrange(2)] for _ in originals])
    folds = grouped(labels, kernel_groups(tokens), 4, seed)
    assert sorted(case for fold in folds for case in fold.test) == list(range(80))
    for fold in folds:
        assert not set(originals[fold.train]) & set(originals[fold.test])


def test_a_shared_name_or_source_links_cases():
    first, second, third = kernels(3)
    assert kernel_groups([first, second, second, third], ["a", "a", "b", "c"]).tolist() == [0, 0, 0, 3]


@pytest.mark.parametrize("split", ["grouped", "suite"])
def test_one_source_under_two_names_is_on_one_side(mapping, split):
    tokens = mapping.data.cases.tokens
    assert tokens[0] == tokens[-1] and mapping.data.suites[0] != mapping.data.suites[-1]
    for fold in (fold for seed in range(5) for fold in mapping.split(split, seed)):
        assert not {tokens[case] for case in fold.train} & {tokens[case] for case in fold.test}


def test_the_usual_folds_leak_and_the_guard_sees_it(mapping, store):
    with pytest.raises(TrainingError, match="the split leaks"):
        mapping.answers("majority-class", mapping.split("stratified", 1)[0], 1, store, is_grouped=True)


def test_a_copy_of_a_held_out_kernel_is_refused(store):
    *others, held_out = kernels(5)
    check_apart(others, [held_out])
    cases = code_alone([*others, copy_of(held_out, Random(1))])
    lesson = Lesson(cases, np.array([[0], [1], [0], [1], [0]]), 2, Settings(augmented_class=9), 1)
    with pytest.raises(TrainingError, match="1 of the held-out kernels"):
        networks.classify(lesson, code_alone([held_out]), store, is_grouped=True)


@pytest.mark.parametrize(("folds", "message"), [(1, "cannot make 1 folds"), (7, "6 distinct kernels are too few")])
def test_impossible_folds_are_named(folds, message):
    with pytest.raises(TrainingError, match=message):
        grouped(np.zeros((6, 1), dtype=int), np.arange(6), folds, 1)
