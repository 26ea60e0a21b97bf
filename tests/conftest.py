import re
from importlib.util import find_spec

import matplotlib
import pytest
import simulated

matplotlib.use("Agg")

NO_KERAS = re.compile(r"No module named \W+(keras|tensorflow)")


@pytest.fixture(scope="session")
def hourly():
    return simulated.hourly


def skipped_if_it_needs_keras(report):
    """Where TensorFlow is not installed, skip what fails for the lack of it.

    The test may have met that lack itself, or in a command or a notebook that it ran.
    `test_installing.py` checks that the rest of the kit never needs TensorFlow.
    """
    lacks_keras = report.failed and NO_KERAS.search(report.longreprtext)
    if lacks_keras and not find_spec("tensorflow"):
        report.outcome = "skipped"
        report.longrepr = (report.fspath, 0, "needs TensorFlow")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skipped_if_it_needs_keras((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skipped_if_it_needs_keras((yield))
