"""Time the other jobs in docs/speed.md at two sizes, and compare each extra item with grading a picture.

python benchmarks/chores.py DATA [PART ...]

DATA holds labels.csv and its pictures, with the folder camera/. The parts are watching, evaluating, papers,
importing (with exporting) and records, and by default all are timed.
"""

import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import psutil
from report import print_table
from timing import COMMAND, as_text, once, run, seconds

from posterior_pole import Decision, Grader, Upload
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.folder_watch import LOOK_SECONDS, FolderWatch
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import last_upload_id, logged_uploads, uploaded_cases
from posterior_pole.clinic.intake.watcher import Watcher
from posterior_pole.clinic.review.contact_sheet import contact_sheet
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.review.worklist import open_visits
from posterior_pole.clinic.store.database import Store
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.options import ExportFormat
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade

IDLE_SECONDS = 60
SIZES = (2, 100)


def table(data: Path, scratch: Path, size: int, query: str) -> list[object]:
    """Write a label table of pictures that are new to the shipped model, and return a command's arguments."""
    rows = pd.read_csv(data / "labels.csv").query(f"split == 'test' and {query}").drop(columns="split")
    rows.sample(size, random_state=0).to_csv(scratch / "labels.csv", index=False)
    return [scratch / "labels.csv", "--pictures", data, "--output", tempfile.mkdtemp(dir=scratch)]


def commands(data: Path, scratch: Path, jobs: dict[tuple[object, ...], tuple[str, int, int]]):
    for words, (query, *sizes) in jobs.items():
        times = [once(partial(run, COMMAND, *words, *table(data, scratch, size, query))) for size in sizes]
        yield f"`{' '.join(map(str, words[:5]))}`", sizes, times


def evaluating(data: Path, scratch: Path):
    graded = ("dr_grade >= 0", 100, 1000)
    return commands(data, scratch, {("evaluate",): graded, ("train", "--recipe", "heads"): graded})


def papers(data: Path, scratch: Path):
    start = ("--epochs", 1, "--start", SHIPPED / "screening" / "trunk.safetensors")
    jobs = {
        ("train", "--recipe", "cataract-bcnn", "--epochs", 5): ("source == 'odir'", 450, 900),
        **{
            ("train", "--recipe", f"densenet-{kind}", *start): ("dr_grade >= 0", 60, 180)
            for kind in ("mc-dropout", "mfvi")
        },
    }
    return commands(data, scratch, jobs)


def in_home(home: Path, *words: object) -> float:
    """Time a command in a data folder."""
    with patch.dict(os.environ, POSTERIOR_POLE_HOME=str(home)):
        return once(partial(run, COMMAND, *words))


def imported(data: Path, scratch: Path, size: int) -> tuple[Path, float]:
    """Import both eyes of half as many patients into a new data folder, and return it with the time."""
    folder, home = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
    for number, file in enumerate(sorted(data.glob("odir/*"))[:size]):
        shutil.copy(file, folder / f"{1000 + number // 2}_{'LR'[number % 2]}{file.suffix}")
    return home, in_home(home, "import", folder)


def importing(data: Path, scratch: Path):
    """Import photographs, sign their visits, and export those in each format."""
    found: dict[str, list[float]] = {}
    for size in SIZES:
        home, taken = imported(data, scratch, size)
        found.setdefault("`import`", []).append(taken)
        sign_all(Store(home))
        for kind in ExportFormat:
            output = home.with_name(f"{home.name}.{kind}")
            found.setdefault(f"`export --format {kind}`", []).append(
                in_home(home, "export", "--format", kind, "--output", output)
            )
    return [(work, SIZES, times) for work, times in found.items()]


def sign_all(store: Store) -> None:
    for visit in open_visits(store):
        grade = VisitGrade(Decision.URGENT, dict.fromkeys(visit.sides, EyeGrade(4, False)))
        sign(store, open_visit(store, visit.id).visit, grade, "Benchmark")


def upload_page(store: Store) -> None:
    contact_sheet(store, uploaded_cases(logged_uploads(store, "one")))


def until(condition, step=lambda: time.sleep(0.02)) -> None:
    while not condition():
        step()


def watching(data: Path, scratch: Path, old_files: int, per_folder: int) -> dict[str, str]:
    """Watch a folder whose old files are left out, after a restart, and add camera files to it."""
    home, folder = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
    store, pictures = Store(home), iter(sorted(data.glob("camera/*.jpg")))
    for number in range(old_files):
        (folder / str(number // per_folder)).mkdir(exist_ok=True)
        (folder / str(number // per_folder) / f"{number}_left.jpg").touch()

    def time_to_store(*step) -> str:
        before, picture = last_upload_id(store), next(pictures)
        (folder / str((old_files - 1) // per_folder) / picture.name).write_bytes(picture.read_bytes())
        return as_text(once(lambda: until(lambda: last_upload_id(store) > before, *step)))

    without_events = Watcher(store, folder, "benchmark")
    until(lambda: without_events.has_swept, without_events.step)
    row = {"old files": f"{old_files:,}, {per_folder:,} to a folder"}
    row["stored, without events"] = time_to_store(lambda: (time.sleep(LOOK_SECONDS), without_events.step()))
    with FolderWatch(store, folder, "benchmark") as watch:
        row["restart"] = as_text(once(lambda: until(lambda: watch.state.searched)))
        row["stored, with events"] = time_to_store()
        (process,) = (child for child in psutil.Process().children() if str(folder) in child.cmdline())
        row["idle, of one core"] = f"{process.cpu_percent(IDLE_SECONDS):.1f}%"
        row["memory"] = f"{process.memory_info().rss / 1e6:.0f} MB"
    return row


def records(data: Path, scratch: Path):
    sizes, grader, found = SIZES, Grader(), {}
    for size in sizes:
        store = Store(scratch / str(size))
        files = [*sorted(data.glob("camera/*.jpg")), *sorted(data.glob("odir/*"))][:size]
        uploads = [
            Upload(f"{1000 + n // 2}_{'LR'[n % 2]}.jpg", file.read_bytes()) for n, file in enumerate(files)
        ]
        times = {"Storing uploads": once(lambda: [receive(store, one, "one") for one in uploads])}  # noqa: B023
        times["Grading and storing results"] = once(partial(grade_waiting, store, grader))
        times["Upload's log and contact sheet"] = seconds(partial(upload_page, store), 3)
        times["The CSV"] = seconds(partial(export_csv, store), 3)
        times["`backup`"] = in_home(store.folder.parent, "backup", scratch / f"copy-{size}")
        for work, taken in times.items():
            found.setdefault(work, []).append(taken)
    return [(work, sizes, times) for work, times in found.items()]


PARTS = {part.__name__: part for part in (evaluating, papers, importing, records)}


def main(data: Path, scratch: Path, parts: list[str]) -> None:
    if "watching" in parts:
        layouts = ((100, 100), (100_000, 100_000), (100_000, 4))
        print_table("Watching", [watching(data, scratch, *layout) for layout in layouts])
    if parts == ["watching"]:
        return
    os.environ["POSTERIOR_POLE_HOME"] = str(scratch / "home")
    grader, files = Grader(), sorted(data.glob("odir/*"))[:100]
    unit = seconds(lambda: all(grader.grade_all(files)), 1) / len(files)
    print("Grading a framed picture:", as_text(unit))
    for part in (name for name in parts if name != "watching"):
        rows = [
            {
                "work": work,
                "small": f"{few:,}: {as_text(quick)}",
                "large": f"{many:,}: {as_text(slow)}",
                "an item more, over grading one": f"{(slow - quick) / (many - few) / unit:.2f}x",
            }
            for work, (few, many), (quick, slow) in PARTS[part](data, scratch)
        ]
        print_table(part, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).absolute(), Path(folder), sys.argv[2:] or ["watching", *PARTS])
