from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from posterior_pole.clinic.retraining import scores
from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of, scored_on
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.inference.summaries import P_GRADES, inputs_of_many
from signing import sign_visit
from support import retina

TABLE = "0" * 16


@pytest.fixture
def signed(store, graded):
    for case in graded({"1_L": retina(), "2_L": retina()[::-1], "3_L": retina()[:, ::-1]}):
        sign_visit(store, case)


@pytest.fixture
def scored_afresh(store, grader, monkeypatch):
    """Return a function that checks a source's scores, and says how many were worked out and not read."""
    counts, score = [], scores.score
    monkeypatch.setattr(
        scores, "score", lambda cases, by: counts.append(len(cases.table)) or score(cases, by)
    )

    def numbers(predictions, by):
        table = predictions.tables[by.method]
        return table[["patient", "dr_grade", *P_GRADES]].assign(**inputs_of_many(table).flat())

    def scored_afresh(key, by=grader):
        counts.clear()
        found, expected = (numbers(of(store, key, by), by) for of in (scores.scores_on, scored_on))
        pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=1e-4)
        return sum(counts)

    return scored_afresh


@pytest.mark.parametrize(
    ("change", "afresh"),
    [
        ("SELECT 1", 0),
        ("UPDATE posteriors SET model = 'other', evidence = '{}' WHERE case_id = 2", 1),
        ("UPDATE posteriors SET dust_profile = 'older', evidence = json_set(evidence, '$.severe', 1)", 3),
        ("UPDATE posteriors SET evidence = json_remove(evidence, '$.deviation') WHERE case_id = 1", 1),
    ],
)
def test_a_stored_result_is_used_if_it_is_whole_and_of_this_model_and_these_features(
    store, signed, scored_afresh, change, afresh
):
    with store.writing() as database:
        database.execute(change)
    assert scored_afresh(SIGNED) == afresh


def test_a_tables_scores_are_kept_for_each_method_until_its_rows_change(store, signed, grader, scored_afresh):
    table, cases = uploaded_table(store, TABLE), dataset_of(store, SIGNED, grader)
    table.add("labels.csv", b"")
    table.save_dataset(replace(cases, table=cases.table.assign(p_macula_in_view=[0.2, np.nan, 1])))
    assert [scored_afresh(TABLE), scored_afresh(TABLE), scored_afresh(TABLE, grader.using("mfvi"))] == [
        3,
        0,
        3,
    ]
    table.save_dataset(cases.where(cases.table["patient"] != 1))
    assert not list(table.folder.rglob("scores*"))
    assert scored_afresh(TABLE) == 2
