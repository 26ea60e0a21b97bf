import matplotlib
import pytest
import simulated

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def hourly():
    return simulated.hourly
