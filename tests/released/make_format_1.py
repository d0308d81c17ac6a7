"""Make the frozen format-1 data folder, and record what the release that made it showed of it.

Run this from a checkout of commit 310701e, with that release installed, since it uses that release's names:

    python make_format_1.py OUTPUT_FOLDER

Every photograph is scikit-image's CC0 retina, turned and given simulated lesions. The patients are made up.
"""

import io
import json
import lzma
import random
import shutil
import sys
import tarfile
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pydicom
import skimage.data
from PIL import Image
from pydicom.uid import ExplicitVRLittleEndian, OphthalmicPhotography8BitImageStorage, generate_uid

from posterior_pole import Decision, Grader, Upload
from posterior_pole.clinic.activation import activate, activations, active, located, roll_back
from posterior_pole.clinic.amending import amend_case, amend_patient, amendments
from posterior_pole.clinic.arrivals import arrivals, batches
from posterior_pole.clinic.cases import select_cases
from posterior_pole.clinic.export import export_csv
from posterior_pole.clinic.grading import grade_waiting
from posterior_pole.clinic.intake import receive, turn_away
from posterior_pole.clinic.readings import Reading, load_reading
from posterior_pole.clinic.runs import Request, start_run
from posterior_pole.clinic.settings import Settings, save_settings, settings
from posterior_pole.clinic.signing import sign, signoffs
from posterior_pole.clinic.sources import SIGNED, cases_of
from posterior_pole.clinic.store import Store
from posterior_pole.clinic.tables import uploaded_table
from posterior_pole.clinic.thresholds import apply_thresholds, as_applied, undo_thresholds, versions
from posterior_pole.demo.lesions import with_lesions
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.assessment import Assessment

TABLE = "0123456789abcdef"
RETINA = Image.fromarray(skimage.data.retina()).resize((640, 640), Image.Resampling.LANCZOS)


def pixels(angle, spots=0):
    turned = np.array(RETINA.rotate(angle, Image.Resampling.BICUBIC))
    return with_lesions(turned, (0.6, 0.4), spots, angle) if spots else turned


def jpeg(angle, spots=0):
    stream = io.BytesIO()
    Image.fromarray(pixels(angle, spots)).save(stream, "JPEG", quality=90)
    return stream.getvalue()


def dicom(angle, **tags):
    dataset, stream = pydicom.Dataset(), io.BytesIO()
    dataset.SOPClassUID, dataset.SOPInstanceUID = OphthalmicPhotography8BitImageStorage, generate_uid()
    dataset.set_pixel_data(pixels(angle), "RGB", 8)
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.update({"SpecificCharacterSet": "ISO_IR 192"} | tags)
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def all_cases(store):
    with store.reading() as database:
        return select_cases(database)


def named(store, name):
    return next(case for case in all_cases(store) if case.name == name)


def active_grader(store):
    return Grader(located(store, active(store)))


def upload(store, batch, files, lot=0.9):
    """Receive and grade files. The lot decides whether their new patients are masked."""
    random.random = lambda: lot
    for name, content in files.items():
        receive(store, Upload(name, content), batch)
    grade_waiting(store, active_grader(store))


def finish(job):
    while job.running:
        time.sleep(0.5)
    assert job.succeeded, job.state()


def use_shipped_model(store):
    save_settings(store, Settings(0.25, ("18 months", "9 months", "4 months", "3 weeks", "1 week")))
    tags = {"PatientID": "QX7001", "PatientName": "Muñoz^Example", "PatientBirthDate": "19560314"}
    files = {
        "IM0001": dicom(0, **tags, ImageLaterality="R", StudyDate="20250303"),
        "monday/QX7002_L_2025-03-03.jpg": jpeg(20, 25),
        "monday/QX7002_R_2025-03-03.jpg": jpeg(40),
        "monday/QX7003_L_2025-03-03.jpg": jpeg(60, 60),
        "monday/QX7004_L_2025-03-03.jpg": b"This is not a photograph.",
        "monday/QX7002 referral letter.pdf": b"%PDF",
    }
    upload(store, "first", files)
    turn_away(store, "monday/QX7002_R_2025-03-04.tif", 10**10, "first")
    upload(
        store, "masked", {"QX7005_L_2025-03-04.jpg": jpeg(80, 25), "QX7006_R_2025-03-04.jpg": jpeg(100)}, 0.1
    )

    grader = active_grader(store)
    apply_thresholds(store, grader, replace(grader.policy, refer=0.3), "Stricter", "Reviewer A")
    apply_thresholds(store, grader, replace(grader.policy, refer=0.2), "Too strict", "Reviewer A")
    undo_thresholds(store, grader, 2, "Reviewer B")

    sign(store, named(store, "IM0001").id, Assessment(Decision.ROUTINE, 0, False, False), "Reviewer A")
    sign(store, named(store, "QX7006_R_2025-03-04.jpg").id, Assessment(Decision.ROUTINE, 1), "Reviewer B")
    amended = named(store, "monday/QX7002_L_2025-03-03.jpg")
    first = sign(store, amended.id, Assessment(Decision.REFER, 2), "Reviewer A")
    sign(store, amended.id, Assessment(Decision.URGENT, 3, True), "Reviewer B", "Venous beading.", first.id)

    amend_patient(store, amended.patient.id, "QX7002", "Formerowner Example", "Reviewer A")
    amend_patient(
        store, named(store, "monday/QX7003_L_2025-03-03.jpg").patient.id, "QX7003", "Newowner Example"
    )
    moved = named(store, "monday/QX7002_R_2025-03-03.jpg")
    amend_case(store, moved.id, "QX7003", Eye.RIGHT, moved.taken, "Reviewer B", sure=True)
    sign(store, moved.id, Assessment(Decision.ROUTINE, 0), "Reviewer B")

    # The first is a possible duplicate patient, and the second is another patient's photograph again.
    files = {"QX7003_L_2025-03-03.jpg": jpeg(120), "QX7007_R_2025-03-04.jpg": jpeg(60, 60)}
    upload(store, "second", files)


def try_a_papers_model(store):
    activate(store, "cataract-bcnn", "Reviewer A")
    upload(store, "third", {"QX7008_L_2025-04-01.jpg": jpeg(140)})
    sign(
        store,
        named(store, "QX7008_L_2025-04-01.jpg").id,
        Assessment(Decision.REFER, 0, None, True),
        "Reviewer A",
    )
    roll_back(store, activations(store)[0].number, "Reviewer B")
    grade_waiting(store, active_grader(store))


def retrain(store):
    table, rows = uploaded_table(store, TABLE), ["file,patient,dr_grade"]
    for number in range(12):
        table.add(f"study/T{number}.jpg", jpeg(170 + 15 * number, 40 * (number % 2)))
        rows.append(f"T{number}.jpg,T{number},{2 * (number % 2)}")
    table.add("study/copy.jpg", jpeg(20, 25))
    table.add("study/QX7002_broken.jpg", b"This is not a photograph either.")
    rows += ["copy.jpg,QX7002,3", "QX7002_broken.jpg,QX7002,3"]
    table.add("study/labels.csv", "\n".join(rows).encode())
    table.read("study/labels.csv")
    finish(table.job)
    run = start_run(store, Request([SIGNED, TABLE]))
    finish(run.job)

    activate(store, run.model, "Reviewer A")
    grader = active_grader(store)
    upload(store, "fourth", {"QX7009_R_2025-05-05.jpg": jpeg(155, 25)})
    apply_thresholds(store, grader, replace(grader.policy, refer_cataract=0.4), "More cataract", "Reviewer B")
    sign(store, named(store, "QX7009_R_2025-05-05.jpg").id, Assessment(Decision.REFER, 2), "Reviewer A")


def shown_result(store, case):
    reading = load_reading(store, case)
    if not isinstance(reading, Reading):
        return reading and {"model": reading.model, "reasons": reading.verdict.reasons}
    result = reading.result
    target = "cataract" if "cataract" in result.model.partition("@")[0] else "referable"
    return {
        "model": result.model,
        "reasons": result.verdict.reasons,
        "policy": asdict(reading.policy),
        "grades": result.retinopathy.mean.tolist(),
        "findings": {name: float(finding.mean) for name, finding in result.findings.items()},
        "map": {target: reading.assessor().explain(result, target).cells.round(5).tolist()},
    }


def shown(store):
    graders = {name: Grader(located(store, name)) for name in ("screening", active(store))}
    return {
        "settings": asdict(settings(store)),
        "cases": [
            case._asdict()
            | {
                "patient": case.patient._asdict(),
                "signoffs": [asdict(signoff) for signoff in signoffs(store, case.id)],
                "amendments": [asdict(amendment) for amendment in amendments(store, case.id)],
                "result": shown_result(store, case),
            }
            for case in all_cases(store)
        ],
        "uploads": {
            batch.key: [(arrival.name, arrival.fate) for arrival in arrivals(store, batch.key)]
            for batch in batches(store)
        },
        "activations": [asdict(activation) for activation in activations(store)],
        "thresholds": {
            name: {
                "in_force": as_applied(store, grader).name,
                "versions": [asdict(version) for version in versions(store, grader)],
            }
            for name, grader in graders.items()
        },
        "table": cases_of(store, TABLE).table[["patient", "dr_grade"]].to_numpy().tolist(),
        "csv": export_csv(store).decode("utf-8-sig").replace(str(store.folder.parent), "HOME"),
    }


def freeze(folder, archive):
    """Pack the folder, with each copy of the trunk left empty. xz stores the copies of the heads once."""
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 2**25}]
    with lzma.open(archive, "wb", filters=filters) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        for file in sorted(folder.rglob("*")):
            if file.name == "trunk.safetensors":
                file.write_bytes(b"")
            if file.is_file():
                tar.add(file, file.relative_to(folder))


def main(output):
    with tempfile.TemporaryDirectory() as scratch:
        store, frozen = Store(Path(scratch, "home")), Path(scratch, "frozen")
        use_shipped_model(store)
        try_a_papers_model(store)
        retrain(store)
        # The store is still open, so the copy's latest changes are in its log, as after a power cut.
        shutil.copytree(store.folder, frozen / "clinic", ignore=shutil.ignore_patterns("*-shm"))
        freeze(frozen, output / "format-1.tar.xz")
        (output / "format-1.json").write_text(json.dumps(shown(store), default=str) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
