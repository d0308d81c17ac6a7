"""Time the other jobs in docs/speed.md at two sizes, and compare each extra item with grading a picture.

python benchmarks/chores.py DATA

DATA holds labels.csv and its pictures, with the folder camera/.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from report import print_table
from timing import COMMAND, as_text, once, run, seconds

from posterior_pole import Grader, Upload
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.store.database import Store
from posterior_pole.models.shipped import SHIPPED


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


def records(data: Path, scratch: Path):
    sizes, grader, found = (2, 400), Grader(), {}
    for size in sizes:
        store = Store(scratch / str(size))
        files = [*sorted(data.glob("camera/*.jpg")), *sorted(data.glob("odir/*"))][:size]
        uploads = [Upload(f"1_{'LR'[n % 2]}_{n}.jpg", file.read_bytes()) for n, file in enumerate(files)]
        times = {"Storing uploads": once(lambda: [receive(store, one, "one") for one in uploads])}  # noqa: B023
        times["Grading and storing results"] = once(partial(grade_waiting, store, grader))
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
        for work, time in times.items():
            found.setdefault(work, []).append(time)
    return [(work, sizes, times) for work, times in found.items()]


def main(data: Path, scratch: Path) -> None:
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
        for work, (few, many), (quick, slow) in [*commands(data, scratch), *records(data, scratch)]
    ]
    print_table("Chores", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).absolute(), Path(folder))
