import pytest

from rowkin.data.examples import clinic


@pytest.fixture(scope="module")
def ward():
    patients = clinic(400).dropna(subset="outcome")
    return patients.drop(columns=["patient_id", "outcome"]), patients["outcome"]
