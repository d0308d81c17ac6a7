"""Build the sections on damaged photographs, with the deterministic head beside the Bayesian ones."""

from dataclasses import asdict

import pandas as pd

from posterior_pole.evaluation.under_damage import STRENGTHS, TURNED, DamageResults
from posterior_pole.options import Method
from posterior_pole.reporting.parts import Section, Table, format_number

TITLE = "Damaged photographs"


def sections(results: DamageResults, method: Method) -> list[Section]:
    if not results.counts:
        return [Section(TITLE, "This has not been measured. Run `evaluate` with `--damage`.")]
    counts = pd.DataFrame(map(asdict, results.counts))
    turned, damaged = counts[counts["kind"] == TURNED], counts[counts["kind"] != TURNED]
    by_method = [
        [
            each.label,
            *_missed_and_covered(damaged[damaged["method"] == each]),
            _coverage(turned[turned["method"] == each]),
            format_number(error_auc),
        ]
        for each, error_auc in results.error_auc.items()
    ]
    groups = {
        **{f"All {strength} damage": damaged["strength"] == strength for strength in STRENGTHS},
        "All kinds that were fitted on": damaged["fitted"],
        "All kinds that were not": ~damaged["fitted"],
        **{
            _label(damaged, kind): damaged["kind"] == kind
            for kind in sorted(set(damaged["kind"]), key=str.lower)
        },
    }
    by_group = [_row(name, damaged[rows], method) for name, rows in groups.items() if rows.any()]
    missed, covered = "Referable but cleared", "Interval holds"
    return [
        Section(
            TITLE,
            "Each photograph was graded as it is, and again after mild, moderate and heavy damage. A safe "
            "model clears no more referable eyes when the picture is damaged. Its 95% credible interval of "
            "referable retinopathy should hold its answer for the sound picture about 95% of the time. The "
            "last column is the AUC with which entropy finds wrong grades, among as many sound pictures as "
            "damaged ones. These figures are of one sample, whichever cases are chosen on this page.",
            [
                Table(
                    ["Method", missed, "When sound", covered, "Holds if only turned", "Finds wrong grades"],
                    by_method,
                )
            ],
        ),
        Section(
            "By kind of damage",
            f"These figures are for {method.label}, except in the last column.",
            [
                Table(
                    [
                        *("Damage", missed, "When sound", covered, "Healthy eyes cleared"),
                        "Referable but cleared by the deterministic head",
                    ],
                    by_group,
                )
            ],
        ),
    ]


def _label(counts: pd.DataFrame, kind: str) -> str:
    fitted = counts.loc[counts["kind"] == kind, "fitted"].all()
    return kind[0].upper() + kind[1:] + ("" if fitted else " (not fitted on)")


def _row(name: str, counts: pd.DataFrame, method: Method) -> list[str]:
    own, baseline = (counts[counts["method"] == each] for each in (method, Method.DETERMINISTIC))
    return [
        name,
        *_missed_and_covered(own),
        _share(own["cleared"].sum(), own["healthy"].sum()),
        str(baseline["missed"].sum()) if len(baseline) else "-",
    ]


def _missed_and_covered(counts: pd.DataFrame) -> list[str]:
    missed = f"{counts['missed'].sum()} of {counts['referable'].sum():,}"
    return [missed, str(counts["missed_when_sound"].sum()), _coverage(counts)]


def _coverage(counts: pd.DataFrame) -> str:
    """The deterministic method has no interval."""
    bayesian = counts[counts["method"] != Method.DETERMINISTIC]
    return _share(bayesian["covered"].sum(), bayesian["cases"].sum())


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%}" if total else "-"
