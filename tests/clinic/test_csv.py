import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from posterior_pole import read
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.review.agreement import Share, summarise
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.labels.tables import labelled, read_labels
from posterior_pole.referral.clinician_grade import EyeGrade
from signing import sign_visit
from support import diseased, retina


def exported(store, **options):
    return pd.read_csv(io.BytesIO(export_csv(store, **options)))


def test_the_csv_is_a_label_table_of_what_was_signed(store, graded, tmp_path):
    sick, _, broken, _ = graded({"7_L": diseased(), "7_R": retina(300), "8_L": b"?", "IMG_1": retina()})
    sign_visit(store, sick, None, "@Zoë", '=SUM(1),\n"two"', left=EyeGrade(2, True))
    sign_visit(store, broken, None)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "cases.csv").write_bytes(export_csv(store))

    table = read_labels(tmp_path / "elsewhere" / "cases.csv")
    assert len(table) == 4
    table = labelled(table)
    labels = table[["dr_grade", "dme", "cataract", "ungradable"]].to_numpy()
    np.testing.assert_array_equal(labels, [[2, 1, np.nan, 0], [np.nan, np.nan, np.nan, 1]])
    first = table.iloc[0]
    np.testing.assert_array_equal(read(first["file"]).pixels, diseased())
    assert (first["patient"], first["reviewer"], first["note"]) == ("7", "'@Zoë", '\'=SUM(1),\n"two"')
    assert float(first["model_p_referable"]) > 0.5


def test_a_photograph_is_labelled_only_with_what_it_can_show(store, add):
    case = add("1_L1", "refer", lacks_macula=True)
    add("1_L2", "refer"), add("1_L3", "ungradable"), add("1_L4", "error")
    sign_visit(store, case, left=EyeGrade(2, True))
    table = exported(store).set_index("uploaded_as").sort_index()
    assert table["use"].tolist() == ["graded", "graded", "superseded", "unconfirmed"]
    assert table[["dr_grade", "dme"]].fillna(-1).to_numpy().tolist() == [[2, -1], [2, 1], [-1, -1], [-1, -1]]

    add("1_R", "routine")
    assert exported(store)["dr_grade"].isna().all()
    assert exported(store, signed_only=True).empty


def test_a_masked_visit_has_no_model_columns(store, add):
    save_settings(store, Settings(masked_share=1))
    case = add("1_L", "urgent")
    assert exported(store).filter(regex="^model|^compared").isna().all(axis=None)
    assert sign_visit(store, case, 3).masked


def test_agreement_keeps_masked_and_unmasked_apart_and_follows_from_the_csv(store, add):
    unmasked = [("routine", 0, 0), ("routine", 1, 2), ("refer", 2, 2), ("urgent", 2, 4), ("uncertain", 0, 1)]
    for code, (decision, model, clinician) in enumerate(unmasked):
        add(f"{code}_L2", "ungradable"), add(f"{code}_R", "routine")
        sign_visit(store, add(f"{code}_L", decision, grade=model), left=clinician)
    add("8_L", "routine")
    save_settings(store, Settings(masked_share=1))
    masked = add("9_L", "urgent", grade=4)
    sign_visit(store, masked, 0), sign_visit(store, masked, 4)
    assert summarise(store).signed["blind"] == Share(0, 1)
    save_settings(store, Settings())

    summary = summarise(store)
    assert (summary.masked.visits, summary.masked.same_outcome) == (1, Share(0, 1))
    found = summary.unmasked
    assert (found.same_outcome, found.same_grade, found.missed) == (Share(3, 4), Share(7, 10), Share(1, 3))
    assert summary.signed["routine"] == Share(2, 3)

    for blind, rows in exported(store).groupby("compared_blind"):
        agreement = summary.masked if blind else summary.unmasked
        visits = rows.drop_duplicates("visit")
        assert (
            visits.value_counts(["model_visit_decision", "compared_outcome"]).to_dict() == agreement.confusion
        )
        grades = rows.drop_duplicates(["visit", "eye"])[["model_eye_grade", "compared_grade"]].dropna()
        model, clinician = grades.to_numpy(int).T
        assert Share(sum(model == clinician), len(model)) == agreement.same_grade
        if not blind:
            expected = cohen_kappa_score(model, clinician, labels=range(5), weights="quadratic")
            assert agreement.kappa == pytest.approx(expected)
