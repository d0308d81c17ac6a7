"""Screen fundus photographs for diabetic retinopathy and cataract, with a posterior.

from posterior_pole import Grader
result = Grader().grade("left_eye.jpg")
print(result.decision, result.reason, result.retinopathy.mean)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from posterior_pole.cameras.folder import learn_profiles as learn_profiles
    from posterior_pole.cameras.profile import Profile as Profile
    from posterior_pole.errors import PosteriorPoleError as PosteriorPoleError
    from posterior_pole.errors import UnreadableFileError as UnreadableFileError
    from posterior_pole.imaging.io.folders import find_photographs as find_photographs
    from posterior_pole.imaging.io.reader import Photograph as Photograph
    from posterior_pole.imaging.io.reader import Upload as Upload
    from posterior_pole.imaging.io.reader import read as read
    from posterior_pole.inference.grader import Grader as Grader
    from posterior_pole.inference.posterior import Posterior as Posterior
    from posterior_pole.inference.posterior import Probability as Probability
    from posterior_pole.inference.result import Failure as Failure
    from posterior_pole.inference.result import Result as Result
    from posterior_pole.notebook.evaluation import evaluate as evaluate
    from posterior_pole.notebook.retraining import retrain as retrain
    from posterior_pole.referral.decision import Decision as Decision
    from posterior_pole.referral.policy import Policy as Policy

# Each name is imported when it is first used, so that `posterior-pole --help` does not wait for PyTorch.
_MODULES = {
    "Decision": "referral.decision",
    "Failure": "inference.result",
    "Grader": "inference.grader",
    "Photograph": "imaging.io.reader",
    "Policy": "referral.policy",
    "Posterior": "inference.posterior",
    "PosteriorPoleError": "errors",
    "Probability": "inference.posterior",
    "Profile": "cameras.profile",
    "Result": "inference.result",
    "UnreadableFileError": "errors",
    "Upload": "imaging.io.reader",
    "evaluate": "notebook.evaluation",
    "find_photographs": "imaging.io.folders",
    "learn_profiles": "cameras.folder",
    "read": "imaging.io.reader",
    "retrain": "notebook.retraining",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("posterior-pole")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
