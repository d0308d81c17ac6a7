"""The choices that a user has. The command line reads them before any heavy import."""

from enum import StrEnum
from typing import Literal

DEFAULT_MODEL = "screening"
DEFAULT_DRAWS = 300
MAX_DRAWS = 5000
NOISY_PICTURES = 100

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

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


class ExportFormat(StrEnum):
    CSV = "csv"
    PDF = "pdf"
    FHIR = "fhir"
    DICOM = "dicom"


class Recipe(StrEnum):
    HEADS = "heads"
    DENSENET_MC_DROPOUT = "densenet-mc-dropout"
    DENSENET_MFVI = "densenet-mfvi"
    DENSENET_DETERMINISTIC = "densenet-deterministic"
    CATARACT_CNN = "cataract-cnn"
    CATARACT_BCNN = "cataract-bcnn"

    @property
    def task(self) -> str:
        """Return the task that this recipe's network answers."""
        return "cataract" if self.startswith("cataract") else "dr_grade"

    @property
    def method(self) -> Method:
        return next(
            (method for method in Method if self.endswith(method)),
            Method.MFVI if "bcnn" in self else Method.DETERMINISTIC,
        )

    @property
    def draws(self) -> int:
        """Return the default number of draws. Each is a pass of the whole network."""
        return 300 if self.task == "cataract" else 20
