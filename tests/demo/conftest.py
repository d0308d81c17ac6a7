import pytest

from posterior_pole.demo.scene import SceneGrader


@pytest.fixture(scope="session")
def scene_grader(home):
    return SceneGrader()
