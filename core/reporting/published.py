"""Set the two papers' published figures beside ours, and say why they are not comparable."""

from collections.abc import Iterable

from posterior_pole.evaluation.classification import Classification, macro_average
from posterior_pole.options import Method
from posterior_pole.reporting.parts import Section, Table, format_number, unbroken

RETINOPATHY_PAPER = {
    Method.MC_DROPOUT: (0.9768, 0.97),
    Method.MFVI: (0.9423, 0.94),
    Method.DETERMINISTIC: (0.9144, 0.91),
}
"""The accuracy and F1 that the paper reports for each method."""
CATARACT_PAPER = {Method.MFVI: ("Bayesian CNN", 0.925), Method.DETERMINISTIC: ("CNN", 0.9125)}

Ours = Iterable[tuple[str, Method, Classification]]
"""Each of our classifiers has a label, and stands beside the paper's network of the same method."""


def retinopathy(ours: Ours) -> Section:
    rows = [
        [
            label,
            unbroken(found.scores["accuracy"].as_text()),
            format_number(macro_average(found.classes, "f1")),
            f"{RETINOPATHY_PAPER[method][0]:.2%}",
            f"{RETINOPATHY_PAPER[method][1]:.0%}",
        ]
        for label, method, found in ours
    ]
    return Section(
        "Beside the retinopathy paper",
        "The paper's figures are not comparable with ours, which are of the photographs chosen here. It "
        "tested on a merge of APTOS and DDR that it had balanced by class and then split. A strong published "
        "model, nnMobileNet, reports an accuracy of 89.1% on APTOS, and 37 of that set's 131 groups of "
        "duplicate pictures carry conflicting grades. Balancing before splitting would explain the gap, but "
        "we cannot confirm that, and we do not have DDR. The paper also trained for 60 to 100 epochs; the "
        "Results chapter says how long each of ours had.",
        [Table(["Ours", "Our accuracy", "Our mean F1", "Paper's accuracy", "Paper's F1"], rows)],
    )


def cataract(ours: Ours) -> Section:
    """`ours` must be figures of cataracts against normal eyes."""
    rows = [
        [
            label,
            unbroken(found.scores["balanced_accuracy"].as_text()),
            "{1:.2%} ({0})".format(*CATARACT_PAPER[method]),
        ]
        for label, method, found in ours
        if method in CATARACT_PAPER
    ]
    return Section(
        "Beside the cataract paper",
        "Like the paper, this table sets cataracts against normal eyes and leaves other diseases out. The "
        "figures are still not comparable. The paper tested on about 80 pictures, most of them cataracts, so "
        "balanced accuracy is the fairer figure of ours. It counts 594 cataracts, where ODIR has about 300 "
        "and a common table lists each twice, so its test pictures may also have been training pictures. We "
        "cannot confirm that.",
        [Table(["Ours", "Our balanced accuracy, against normal eyes", "Paper's accuracy"], rows)],
    )
