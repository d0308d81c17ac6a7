"""Export signed visits as a file each, into a folder or a zip file. Nothing is sent anywhere."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from posterior_pole.clinic.exports.dicom import as_dicom
from posterior_pole.clinic.exports.fhir import as_fhir
from posterior_pole.clinic.exports.letters.printing import print_reports
from posterior_pole.clinic.exports.selection import Report
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import settings
from posterior_pole.disk import remove_file, write_atomically, writing_errors
from posterior_pole.errors import PosteriorPoleError, StoreError
from posterior_pole.home import PRIVATE
from posterior_pole.options import ExportFormat
from posterior_pole.progress import Track, untracked

SUFFIXES = {ExportFormat.PDF: ".pdf", ExportFormat.FHIR: ".json", ExportFormat.DICOM: ".dcm"}
FAULTS = "not-exported.txt"
LONGEST_ID_IN_NAME = 40


def export_to_folder(
    store: Store,
    reports: Sequence[Report],
    chosen: ExportFormat,
    folder: Path,
    posteriors: bool = False,
    track: Track = untracked,
) -> list[str]:
    """Write a file per visit, and return why each of the others could not be made.

    A file appears only once it is whole. It replaces its visit's earlier file, even one named for another ID.
    """
    require_outside_store(store, folder)
    faults: list[str] = []
    with writing_errors(folder):
        folder.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
        earlier = {_ending(file.name): file for file in folder.glob(f"*{SUFFIXES[chosen]}")}
        tracked = track(reports, total=len(reports), description="Exporting visits")
        for name, content in _files(store, tracked, chosen, posteriors, faults):
            if (renamed := earlier.get(_ending(name))) and renamed.name != name:
                remove_file(renamed)
            write_atomically(folder / name, content)
    return faults


def export_to_zip(
    store: Store, reports: Sequence[Report], chosen: ExportFormat, posteriors: bool = False
) -> bytes:
    """Return the same files in a zip file, with a list of the visits that could not be exported, if any."""
    stream, faults = io.BytesIO(), list[str]()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in _files(store, reports, chosen, posteriors, faults):
            archive.writestr(name, content)
        if faults:
            archive.writestr(FAULTS, "\n".join(faults))
    return stream.getvalue()


def file_stem(visit: Visit) -> str:
    """Return the patient's ID and the day, in a form that any system takes as a file's name."""
    patient = re.sub(r"[^\w-]+", "_", visit.patient.identifier)[:LONGEST_ID_IN_NAME].strip("-_")
    return f"{patient or 'unidentified'}-{visit.taken}"


def require_outside_store(store: Store, path: Path) -> None:
    """Refuse a place in the store, where backups would copy an export and deletions would miss it."""
    if path.resolve().is_relative_to(store.folder.resolve()):
        raise PosteriorPoleError(f"{path}: it lies within the store; export to another place")


def _files(
    store: Store, reports: Iterable[Report], chosen: ExportFormat, posteriors: bool, faults: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield each visit's file with its name. A visit that fails is added to `faults`, and the rest go on."""
    clinic = settings(store).clinic_name.strip()
    for report in reports:
        stem = file_stem(report.visit)
        try:
            content = print_reports(store, [report], posteriors)
            if chosen is ExportFormat.FHIR:
                content = as_fhir(report, content, clinic)
            elif chosen is ExportFormat.DICOM:
                content = as_dicom(store, report, content, clinic)
        except StoreError:
            raise
        except PosteriorPoleError as error:
            faults.append(f"{stem} was not exported. {error}")
        else:
            yield f"{stem}-{report.reference}{SUFFIXES[chosen]}", content


def _ending(name: str) -> str:
    """Return the part of a file's name that stays when its patient's ID or its day is corrected."""
    return name.rpartition("-")[2]
