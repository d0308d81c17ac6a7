"""The figures in docs/model-card.md.

python benchmarks/accuracy.py DATA [MODEL]

DATA holds labels.csv and its pictures, with the folders camera/, uncompressed/ and lesions/.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from report import print_table, share
from strangers import strangers

from posterior_pole import Decision, Grader, Photograph, read
from posterior_pole.evaluation.groups import fundus, healthy
from posterior_pole.evaluation.labels import read_labels
from posterior_pole.evaluation.metrics import auc, grade_scores
from posterior_pole.inference.rows import as_row
from posterior_pole.options import DEFAULT_MODEL, Method
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

GRADES = [f"p_grade_{grade}" for grade in range(5)]
MEASURES = ("entropy", "aleatoric", "epistemic", "deviation")


def score(grader: Grader, labels: pd.DataFrame) -> dict[Method, pd.DataFrame]:
    """The labels beside each method's answers; the trunk sees each picture once."""
    graders = {method: grader.using(method) for method in Method}
    rows = {method: [] for method in Method}
    for result in grader.grade_all(labels["file"]):
        for method, other in graders.items():
            again = other.regrade(result)
            posterior = again.retinopathy
            row = as_row(again) | dict(zip(GRADES, posterior.mean, strict=True))
            rows[method].append(row | {"deviation": posterior.deviation.mean()})
    return {
        method: labels.join(pd.DataFrame(rows[method], labels.index).drop(columns="file"))
        for method in Method
    }


def by_source(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    graded = table[table["dr_grade"].notna()]
    test = graded[graded["split"] == "test"]
    return {
        "all test": test,
        **dict(list(test.groupby("source"))),
        "rahim": graded[graded["source"] == "rahim"],
    }


def grading(scored):
    for method, table in scored.items():
        for source, part in by_source(table).items():
            scores = grade_scores(part["dr_grade"], part[GRADES].to_numpy())
            surest = part.nsmallest(len(part) // 2, "entropy")
            half = grade_scores(surest["dr_grade"], surest[GRADES].to_numpy())["accuracy"]
            yield {"method": method, "set": source, "n": len(part), **scores, "accuracy, surest half": half}


def uncertainty(scored):
    for source in by_source(scored[Method.DETERMINISTIC]):
        row = {"set": source}
        for method, table in scored.items():
            part = by_source(table)[source]
            wrong = part[GRADES].to_numpy().argmax(axis=1) != part["dr_grade"]
            measures = MEASURES[:1] if method is Method.DETERMINISTIC else MEASURES
            row |= {f"{method} {measure}": auc(wrong, part[measure]) for measure in measures}
        yield row


def findings(scored):
    sets = [
        ("cataract", "odir"),
        ("cataract", "cataract_ext"),
        ("ungradable", "deepdrid"),
        ("ungradable", "eyepacs"),
    ]
    sets += [(finding, "odir") for finding in ("glaucoma", "amd", "myopia", "other_disease")] + [
        ("dme", "rahim")
    ]
    for finding, source in sets:
        row = {"finding": finding, "set": source}
        for method, table in scored.items():
            part = table[(table["source"] == source) & (table["split"] != "val")]
            row[method] = auc(part[finding], part[f"p_{finding}"].fillna(0))
        yield row


def decisions(table):
    for split in ("val", "test", "external"):
        part = table[table["split"] == split]
        groups = {
            "healthy": healthy(part),
            "referable": part["dr_grade"] >= REFERABLE_FROM,
            "grades 3-4": part["dr_grade"] >= SEVERE_FROM,
            "grade 4": part["dr_grade"] == 4,
            "any fundus": fundus(part),
        }
        groups |= {
            name: part[name] == 1 for name in ("cataract", "ungradable", "glaucoma", "amd", "not_fundus")
        }
        for group, chosen in groups.items():
            if chosen.any():
                yield {"split": split, "eyes": group, **tally(part.loc[chosen, "decision"])}


def tally(made) -> dict[str, object]:
    counts = Counter(made)
    others = {decision: counts[decision] for decision in Decision if decision not in ("routine", "error")}
    return {"routine": share([decision == "routine" for decision in made]), **others}


def compression(grader: Grader, data: Path):
    pairs = {
        "uncompressed, against rahim": [
            (file, data / "rahim" / file.name) for file in data.glob("uncompressed/*")
        ],
        "camera, against idrid": [
            (file, data / "idrid" / f"train_{file.stem}.webp") for file in data.glob("camera/*.jpg")
        ],
    }
    for name, files in pairs.items():
        fresh, stored = np.array([[grader.grade(file).referable.mean for file in pair] for pair in files]).T
        yield {
            "pictures": name,
            "n": len(files),
            "mean P(referable)": fresh.mean(),
            "stored": stored.mean(),
            "mean absolute difference": np.abs(fresh - stored).mean(),
        }


def repeatability(grader: Grader, model: str, files: list[Path]):
    """How far P(referable) moves for what should not matter."""
    usual = list(grader.grade_all(files))
    shifted = (Photograph(np.roll(read(file).pixels, (3, 5), (0, 1))) for file in files)
    others = {"fp32": Grader(model, half=False).grade_all(files), "shifted": grader.grade_all(shifted)}
    for change, results in others.items():
        pairs = list(zip(usual, results, strict=True))
        moved = np.abs([one.referable.mean - other.referable.mean for one, other in pairs])
        same = share([one.decision is other.decision for one, other in pairs])
        yield {"change": change, "mean": moved.mean(), "largest": moved.max(), "same decision": same}


def pointing(grader: Grader, data: Path):
    """How often the peak for any retinopathy lies within 16 px of a lesion."""
    hits, chance = {"hirescam": [], "gradcam": []}, []
    for file in sorted(data.glob("lesions/*.webp")):
        clear = cv2.imread(str(file.with_name(f"{file.stem}_mask.png")), cv2.IMREAD_GRAYSCALE) == 0
        near = cv2.distanceTransform(clear.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= 16
        chance.append(near[read(file).pixels.max(axis=2) > 20].mean())
        result = grader.grade(file)
        for method, found in hits.items():
            values = grader.explain(result, method=method).resized(*near.shape)
            found.append(near.flat[values.argmax()])
    yield {method: share(found) for method, found in hits.items()} | {"chance": f"{np.mean(chance):.0%}"}


def main(data: Path, model: str = DEFAULT_MODEL) -> None:
    grader = Grader(model)
    print(grader.name, grader.runtime.description)
    labels = read_labels(data / "labels.csv")
    scored = score(grader, labels[labels["split"] != "train"])
    print_table("Retinopathy", list(grading(scored)))
    print_table("AUC of uncertainty for a wrong grade", list(uncertainty(scored)))
    print_table("AUC of the findings", list(findings(scored)))
    print_table("Decisions", list(decisions(scored[grader.method])))
    unseen = {
        kind: [one.decision for one in grader.grade_all(pictures)] for kind, pictures in strangers().items()
    }
    print_table("Strangers", [{"kind": kind, **tally(made)} for kind, made in unseen.items()])
    print_table("Compression", list(compression(grader, data)))
    sets = {
        "camera": sorted(data.glob("camera/*.jpg")),
        "test": list(labels["file"][labels["split"] == "test"])[::5],
    }
    rows = [
        {"set": name, **row} for name, files in sets.items() for row in repeatability(grader, model, files)
    ]
    print_table("Repeatability", rows)
    print_table("Maps", list(pointing(grader, data)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
