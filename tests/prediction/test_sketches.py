"""Knowing a training subject by their features."""

import numpy as np
import pytest

from painnet.prediction.people import fit_sketches, matching_subjects


def sketched(people, factor, seed):
    random = np.random.default_rng(seed)
    subjects = np.arange(people).repeat(40)
    values = random.normal(size=(len(subjects), 60)) + random.normal(size=(people, 60))[subjects]
    values[subjects == 0] *= factor
    return values, subjects, fit_sketches(values, np.arange(len(values)), subjects)


@pytest.mark.parametrize("people", [2, 12])
@pytest.mark.parametrize("factor", [1, 30, 300, 1e3, 1e6])
def test_one_person_in_other_units_hides_nobody_and_makes_no_stranger_familiar(people, factor):
    values, subjects, sketches = sketched(people, factor, seed=0)
    rows, saved_again = np.arange(len(values)), np.char.mod("%.4g", values).astype(float)
    assert (matching_subjects(saved_again, rows, sketches) == subjects).all()
    assert (matching_subjects(sketched(people, 1, seed=1)[0], rows, sketches) == -1).all()


def test_a_sample_that_two_people_share_is_nobodys():
    values, subjects, _ = sketched(3, 1, seed=0)
    values[[0, 1, 50]], values[[100, 101]] = 0, 1
    sketches = fit_sketches(values, np.arange(len(values)), subjects)
    assert matching_subjects(values, np.array([0, 2, 50, 100]), sketches).tolist() == [-1, 0, -1, 2]
