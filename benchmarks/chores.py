"""Time the other jobs in docs/speed.md at two sizes, and compare each extra item with grading a picture.

python benchmarks/chores.py DATA [watching]

DATA holds labels.csv and its pictures, with the folder camera/. With `watching`, only that is timed.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
from report import print_table
from timing import COMMAND, as_text, once, repeated, run, seconds

from posterior_pole import Grader, Upload
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.folder_watch import LOOK_SECONDS, FolderWatch
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.intake.upload_log import last_upload_id, logged_uploads, uploaded_cases
from posterior_pole.clinic.intake.watcher import Watcher
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.review.contact_sheet import contact_sheet
from posterior_pole.clinic.store.database import Store
from posterior_pole.models.shipped import SHIPPED

IDLE_SECONDS = 60


def table(data: Path, scratch: Path, size: int, query: str) -> list[object]:
    """Write a label table of pictures that are new to the shipped model, and return a command's arguments."""
    rows = pd.read_csv(data / "labels.csv").query(f"split == 'test' and {query}").drop(columns="split")
    rows.sample(size, random_state=0).to_csv(scratch / "labels.csv", index=False)
    return [scratch / "labels.csv", "--pictures", data, "--output", tempfile.mkdtemp(dir=scratch)]


def commands(data: Path, scratch: Path):
    start = ("--epochs", 1, "--start", SHIPPED / "screening" / "trunk.safetensors")
    jobs = {
        ("evaluate",): ("dr_grade >= 0", 100, 1000),
        ("train", "--recipe", "heads"): ("dr_grade >= 0", 100, 1000),
        ("train", "--recipe", "cataract-bcnn", "--epochs", 5): ("source == 'odir'", 450, 900),
        **{
            ("train", "--recipe", f"densenet-{kind}", *start): ("dr_grade >= 0", 60, 180)
            for kind in ("mc-dropout", "mfvi")
        },
    }
    for words, (query, *sizes) in jobs.items():
        times = [once(partial(run, COMMAND, *words, *table(data, scratch, size, query))) for size in sizes]
        yield f"`{' '.join(map(str, words[:5]))}`", sizes, times


def importing(data: Path, scratch: Path):
    sizes, times = (2, 400), []
    for size in sizes:
        folder, home = (
            repeated(sorted(data.glob("odir/*")), size, scratch / f"in-{size}"),
            Store(scratch / f"to-{size}"),
        )
        (home.folder.parent / "cache").symlink_to(
            scratch / "home" / "cache"
        )  # The network is converted only once.
        os.environ["POSTERIOR_POLE_HOME"] = str(home.folder.parent)
        times.append(once(partial(run, COMMAND, "import", folder)))
    yield "`import`", sizes, times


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
    sizes, grader, found = (2, 400), Grader(), {}
    for size in sizes:
        store = Store(scratch / str(size))
        files = [*sorted(data.glob("camera/*.jpg")), *sorted(data.glob("odir/*"))][:size]
        uploads = [Upload(f"1_{'LR'[n % 2]}_{n}.jpg", file.read_bytes()) for n, file in enumerate(files)]
        times = {"Storing uploads": once(lambda: [receive(store, one, "one") for one in uploads])}  # noqa: B023
        times["Grading and storing results"] = once(partial(grade_waiting, store, grader))
        times["Upload's log and contact sheet"] = seconds(partial(upload_page, store), 3)
        with store.reading() as database:
            cases = select_cases(database)[: max(2, size // 10)]
        for case in cases:
            amend_case(
                store,
                case.id,
                "one",
                case.eye,
                case.taken,
                "Benchmark",
                confirmed_patient_id=cases[0].patient.id,
            )
        letter = partial(print_visit, store, cases[0].id)
        times["The PDF of a patient with a tenth of them"] = seconds(letter, 3)
        times["The CSV"] = seconds(partial(export_csv, store), 3)
        os.environ["POSTERIOR_POLE_HOME"] = str(store.folder.parent)
        times["`backup`"] = once(partial(run, COMMAND, "backup", scratch / f"copy-{size}"))
        for work, taken in times.items():
            found.setdefault(work, []).append(taken)
    return [(work, sizes, times) for work, times in found.items()]


def main(data: Path, scratch: Path, only_watching: bool) -> None:
    layouts = ((100, 100), (100_000, 100_000), (100_000, 4))
    print_table("Watching", [watching(data, scratch, *layout) for layout in layouts])
    if only_watching:
        return
    os.environ["POSTERIOR_POLE_HOME"] = str(scratch / "home")
    grader, files = Grader(), sorted(data.glob("odir/*"))[:100]
    unit = seconds(lambda: all(grader.grade_all(files)), 1) / len(files)
    print("Grading a framed picture:", as_text(unit))
    rows = [
        {
            "work": work,
            "small": f"{few:,}: {as_text(quick)}",
            "large": f"{many:,}: {as_text(slow)}",
            "an item more, over grading one": f"{(slow - quick) / (many - few) / unit:.2f}x",
        }
        for work, (few, many), (quick, slow) in [
            *commands(data, scratch),
            *importing(data, scratch),
            *records(data, scratch),
        ]
    ]
    print_table("Chores", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).absolute(), Path(folder), sys.argv[2:] == ["watching"])
