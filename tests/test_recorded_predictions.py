"""Results change only together with a version, so that no run resumes under other code."""

import json

import numpy as np
import pytest
from recorded_predictions import RECORDED, record_of, run, studies

RECORD = "Record it: python tests/support/recorded_predictions.py"
RAISE = (
    "Its results changed. Raise the version of the part, or SHARED_VERSION. See CONTRIBUTING.md."
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recorded")


def test_every_shipped_part_has_a_recorded_study():
    assert set(json.loads(RECORDED.read_bytes())) == set(studies()), RECORD


@pytest.mark.parametrize("study", json.loads(RECORDED.read_bytes()))
def test_a_study_gives_its_recorded_predictions(folder, study):
    found, recorded = record_of(run(study, folder)), json.loads(RECORDED.read_bytes())[study]
    assert found["versions"] == recorded["versions"], RECORD
    np.testing.assert_allclose(found["outputs"], recorded["outputs"], atol=2e-3, err_msg=RAISE)
