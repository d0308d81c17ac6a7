"""The choices that a user has. The command line reads them before any heavy import."""

from enum import StrEnum
from typing import Literal

DEFAULT_MODEL = "screening"
DEFAULT_DRAWS = 300
MAX_DRAWS = 5000
NOISY_PICTURES = 100

Device = Literal["auto", "cpu", "cuda"]
Estimator = Literal["flipout", "reparameterisation"]
PriorName = Literal["normal", "spike-and-slab"]
MapMethod = Literal["hirescam", "gradcam"]
MAP_METHODS: dict[MapMethod, str] = {"hirescam": "HiResCAM", "gradcam": "Grad-CAM"}


class Method(StrEnum):
    MC_DROPOUT = "mc-dropout"
    MFVI = "mfvi"
    DETERMINISTIC = "deterministic"

    @property
    def label(self) -> str:
        return {"mc-dropout": "MC dropout", "mfvi": "MFVI", "deterministic": "Deterministic"}[self]
