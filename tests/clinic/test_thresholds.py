import csv
from dataclasses import replace

import pytest

from choices import activate, apply
from posterior_pole import Photograph
from posterior_pole.cli.main import main
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.threshold_versions import (
    apply_thresholds,
    preview_thresholds,
    preview_undo,
    undo_thresholds,
    versions,
)
from posterior_pole.clinic.retraining.datasets import SIGNED, scored_on
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.clinic.retraining.verification import verification_bias
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.errors import EntryError
from signing import sign_visit
from support import diseased, encoded, retina


def test_applying_changes_open_and_new_cases_only_and_can_be_undone(store, graded, cases, grader):
    signed, *_ = graded({"1_L": retina(), "2_L": retina(690), "3_L": diseased(), "4_L": b"?"})
    sign_visit(store, signed)
    before, strict = [case.model_says for case in cases()], replace(grader.policy, possible_retinopathy=0.0)
    told = preview_thresholds(store, grader, strict)
    assert (len(told.decisions), told.moves) == (2, {("routine", "uncertain"): 1})

    apply(store, grader, strict, "Winter")
    after = graded({"5_L": retina(680)})
    assert [case.model_says for case in after] == ["routine", "uncertain", *before[2:], "uncertain"]
    readings = [load_result(store, after[index]) for index in (0, 1, 4)]
    assert [one.policy for one in readings] == [grader.policy, strict, strict]
    assert readings[1].result.model == f"{grader.name}+thresholds-1 (Winter)"

    sign_visit(store, after[1])
    apply(store, grader, replace(strict, refer=0.0), "All")
    with pytest.raises(EntryError, match="no longer the one in force"):
        preview_undo(store, grader, 1)
    seen = [cases()[4].model_says]
    for number in (2, 1):
        undo_thresholds(store, grader, preview_undo(store, grader, number), "You")
        seen.append(cases()[4].model_says)
    assert seen == ["refer", "uncertain", "routine"]
    assert cases()[1].model_says == "uncertain"
    assert [one.undone[:3] for one in versions(store, grader)] == ["You", "You"]


@pytest.mark.parametrize(
    ("options", "decision"),
    [([], "uncertain"), (["--default-thresholds"], "routine"), (["--method", "mfvi"], "routine")],
)
def test_grade_uses_the_applied_thresholds_and_records_them(
    store, grader, tmp_path, monkeypatch, options, decision
):
    monkeypatch.setattr("posterior_pole.clinic.store.database.Store.existing", lambda: store)
    apply(store, grader, replace(grader.policy, possible_retinopathy=0.0), "Winter")
    (tmp_path / "eye.png").write_bytes(encoded(retina()))
    assert main(["grade", str(tmp_path / "eye.png"), "--output", str(tmp_path / "out.csv"), *options]) == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["decision"], row["model"].endswith("+thresholds-1 (Winter)")) == (decision, not options)


def test_only_signed_cases_are_scored_and_unsigned_ones_void_the_guarantee(store, graded, grader):
    assert scored_on(store, SIGNED, grader).rows.empty
    sick, well = graded({"1_L": diseased(), "2_L": retina()})
    sign_visit(store, sick, 4)
    (row,) = scored_on(store, SIGNED, grader).tables[grader.method].itertuples()
    assert (row.case, row.dr_grade) == (sick.id, 4)
    assert row.p_referable == pytest.approx(load_result(store, sick).result.referable.mean, abs=1e-5)
    bias = verification_bias(store, SIGNED)
    assert (bias.verified, bias.total) == (1, 2)
    apply(store, grader, replace(grader.policy, refer=0.0), "Refer all")
    assert verification_bias(store, SIGNED) == bias
    sign_visit(store, well)
    assert verification_bias(store, SIGNED) is None


@pytest.mark.parametrize("name", ["../../x.png", "/x.png", "C:\\..\\x.png", "a/../../x.png"])
def test_an_uploaded_tables_files_stay_in_its_folder(store, name):
    table = uploaded_table(store, "0" * 16)
    table.add(name, b"x")
    assert [file.name for file in table.files()] == ["x.png"]


def test_thresholds_that_would_clear_likely_disease_cannot_be_applied(store, grader):
    with pytest.raises(EntryError, match="more likely than not"):
        apply(store, grader, replace(grader.policy, refer=0.9, possible_retinopathy=0.6), "Lax")


def test_a_preview_that_another_tab_has_overtaken_cannot_be_applied(store, graded, cases, grader):
    graded({"1_L": retina()})
    first_tab = preview_thresholds(store, grader, replace(grader.policy, refer=0.3))
    assert not first_tab.moves
    apply(store, grader, replace(grader.policy, possible_retinopathy=0.0))
    with pytest.raises(EntryError, match="changed elsewhere"):
        apply_thresholds(store, grader, first_tab, "Lax", "Me")
    assert cases()[0].model_says == "uncertain"


def test_thresholds_are_never_saved_to_a_model_that_is_no_longer_active(store, grader):
    preview = preview_thresholds(store, grader, replace(grader.policy, refer=0.3))
    activate(store, "cataract-cnn")
    with pytest.raises(EntryError, match="changed elsewhere"):
        apply_thresholds(store, grader, preview, "Late", "Me")
    with pytest.raises(EntryError, match="Another model"):
        preview_thresholds(store, grader, preview.after)
    assert versions(store, grader) == []


def test_a_preview_is_the_same_whatever_the_model_says_of_masked_cases(store, graded, grader):
    save_settings(store, Settings(masked_share=1))
    graded({"1_L": retina(), "2_L": diseased()})
    preview = preview_thresholds(store, grader, replace(grader.policy, urgent=0.0))
    assert (preview.decisions, preview.snapshot.decisions, preview.snapshot.masked) == ({}, {}, 2)


def test_a_new_case_at_the_clinics_own_threshold_is_not_left_to_int8(store, graded, grader):
    first = grader.grade(Photograph(retina()))
    apply(store, grader, replace(grader.policy, possible_retinopathy=first.referable.mean))
    (case,) = graded({"1_L": retina()})
    assert load_result(store, case).result.precision != "int8"
