import os
from pathlib import Path

import pytest
from hypothesis import settings

from posterior_pole import Grader

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Run the quick tests first, then the slow ones, and those in a browser last."""
    items.sort(key=lambda item: (item.path.parent.name == "browser", bool(item.get_closest_marker("slow"))))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test touches the user's data folder."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("POSTERIOR_POLE_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def grader(home):
    return Grader()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("POSTERIOR_POLE_DATA"):
        pytest.skip("POSTERIOR_POLE_DATA does not name the labelled pictures")
    return Path(os.environ["POSTERIOR_POLE_DATA"])
