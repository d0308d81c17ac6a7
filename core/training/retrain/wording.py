"""Put a retraining's numbers into words, for the dashboard and the command line alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from posterior_pole.evaluation.metrics import METRIC_NAMES
from posterior_pole.evaluation.misses import Shortfall
from posterior_pole.evaluation.operating_points import CONFIDENCE, patients_needed
from posterior_pole.models.card import GRADE
from posterior_pole.terms import FINDINGS, GRADES, SEVERE_FROM
from posterior_pole.training.retrain.comparison import (
    Comparison,
    Conclusion,
    LegacyComparison,
    MissCount,
    TrainingNotes,
)
from posterior_pole.training.retrain.splits import SampleSize
from posterior_pole.training.retrain.transfer_thresholds import TARGETS
from posterior_pole.training.sample_size import MIN_PATIENTS_TO_COMPARE

HEADER = ("On the validation set", "Old model", "New model")
KEEP = "Keep the old model."
TO_COMPARE = (
    f"A comparison needs {MIN_PATIENTS_TO_COMPARE} patients with the disease and {MIN_PATIENTS_TO_COMPARE} "
    "without it in the validation set."
)
EXPLANATIONS = {
    Conclusion.BETTER: (
        "The new model agrees better with the labels of the validation set. It misses no more disease there, "
        "counting every lost referral and lost urgent decision as a miss."
    ),
    Conclusion.UNCLEAR: f"The difference could be due to chance. {KEEP}",
    Conclusion.WORSE: f"The new model agrees less well with the labels of the validation set. {KEEP}",
    Conclusion.CLEARS_FEWER: "The new model fits better, but far more healthy eyes would need grading.",
    Conclusion.DOUBTFUL_LABELS: f"Neither model fits the labels, which may be of other pictures. {KEEP}",
    Conclusion.TOO_FEW: f"{TO_COMPARE} {KEEP}",
}


@dataclass(frozen=True)
class ComparisonText:
    headline: str
    explanation: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    basis: str
    """The patients on whom the comparison was made."""
    thresholds: str
    """How the new thresholds were set, and the sensitivity that they guarantee."""


def describe_comparison(found: Comparison | LegacyComparison) -> ComparisonText:
    basis = (
        f"The validation set has {found.patients:,} {'patient' if found.patients == 1 else 'patients'}, whom "
        "neither model was trained on. Counts are of photographs, and “cleared” means called routine. "
        "Brackets hold 95% confidence intervals."
    )
    if isinstance(found, Comparison):
        explanation = EXPLANATIONS.get(found.verdict) or _describe_misses(found.misses)
        return ComparisonText(
            found.verdict, explanation, HEADER, _rows(found), basis, _describe_notes(found.notes)
        )
    if found.verdict is not Conclusion.BETTER:
        return ComparisonText(found.verdict, found.words, HEADER, found.rows, basis, found.thresholds)
    explanation = (
        "An earlier version of Posterior Pole called this model better, without checking whether referrals "
        "or urgent decisions were lost. Retrain to get a full comparison."
    )
    return ComparisonText("Urgency was not checked", explanation, HEADER, found.rows, basis, found.thresholds)


def describe_sample_size(size: SampleSize) -> str:
    if size.shortage:
        sentences = [f"There are {size.shortage}."]
    elif size.can_compare:
        sentences = [
            f"There are enough cases to retrain {_task_names(size.tasks)}, and to compare the result."
        ]
    else:
        sentences = [
            f"There are enough cases to retrain {_task_names(size.tasks)}, but not to tell whether it helps.",
            TO_COMPARE,
            "A few hundred cases in all work best.",
        ]
    if size.already_learnt:
        sentences.append(
            f"Photographs left out of the validation set, because a model is trained on their patient: "
            f"{size.already_learnt:,}."
        )
    if size.other_splits:
        sentences.append(f"Photographs in other data splits, which are never used: {size.other_splits:,}.")
    return " ".join(sentences)


def class_name(task: str, label: int) -> str:
    return GRADES[label] if task == GRADE else f"{FINDINGS[task]}: {'present' if label else 'absent'}"


def _task_names(tasks: Iterable[str]) -> str:
    *others, last = ("the retinopathy grade" if task == GRADE else FINDINGS[task].lower() for task in tasks)
    return f"{', '.join(others)} and {last}" if others else last


def _describe_misses(misses: list[MissCount]) -> str:
    rival = "old" if any(count.new > count.old for count in misses) else "shipped"
    return (
        f"The new model gives more eyes too mild a decision than the {rival} model does. The rows marked "
        f"“worse” show which. {KEEP}"
    )


def _rows(found: Comparison) -> list[tuple[str, str, str]]:
    before, after, healthy = found.before, found.after, found.healthy_eyes
    rows = [_miss_row(count) for count in found.misses if _is_worth_a_row(count)]
    rows += [
        (f"No disease: {decision}", f"{old} of {healthy}", f"{new} of {healthy}")
        for decision, old, new in (
            ("cleared", before.healthy_cleared, after.healthy_cleared),
            ("referred", before.healthy_referred, after.healthy_referred),
        )
    ]
    for condition, old_rates in before.not_cleared.items():
        for rate in ("sensitivity", "specificity"):
            old, new = (
                getattr(rates, rate).as_text(".0%") for rates in (old_rates, after.not_cleared[condition])
            )
            rows.append((f"{condition}: {rate}", old, new))
    return rows + [
        (METRIC_NAMES[name], old.as_text(), after.metrics[name].as_text())
        for name, old in before.metrics.items()
    ]


def _is_worth_a_row(count: MissCount) -> bool:
    """Show severe eyes' urgency always, and their other kinds of miss only when the count rose."""
    miss = count.miss
    return count.rose or miss.lowest < SEVERE_FROM or miss.shortfall is Shortfall.NOT_URGENT


def _miss_row(count: MissCount) -> tuple[str, str, str]:
    new = f"{count.new} of {count.eyes}"
    if count.new > count.old:
        new += " (worse)"
    elif count.rose:
        new += f" (worse than the shipped model's {count.shipped})"
    return count.miss.label, f"{count.old} of {count.eyes}", new


def _describe_notes(notes: TrainingNotes) -> str:
    if notes.tuned_on_held_out:
        sentences = [
            "The new thresholds were set on the validation set, so these figures flatter the new model."
        ]
    else:
        sentences = [
            "The new thresholds were set by cross-validation, so that they miss no more of the training set "
            "than the old ones."
        ]
    if notes.verification_bias:
        sentences.append(
            "No sensitivity is guaranteed, and these figures flatter both models: too many photographs are "
            "unsigned, and misses may be among them."
        )
    elif notes.guarantee:
        sentences.append(
            f"With about {CONFIDENCE:.0%} confidence, their sensitivity for referable retinopathy is at "
            f"least {notes.guarantee.sensitivity:.0%} for this camera and population. That rests on "
            f"{notes.guarantee.patients:,} patients who have it."
        )
    elif notes.tuned_on_held_out:
        sentences.append("No sensitivity is guaranteed.")
    else:
        sentences.append(
            f"No sensitivity is guaranteed: that needs {patients_needed(min(TARGETS))} new patients with "
            "referable retinopathy in the training set."
        )
    if notes.rejected_tasks:
        sentences.append(
            f"The labels did not improve {_task_names(notes.rejected_tasks)}, which was left unchanged."
        )
    return " ".join(sentences)
