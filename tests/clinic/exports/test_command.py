import io
import zipfile
from datetime import date, timedelta

import pytest

from posterior_pole import Upload
from posterior_pole.cli.main import main
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.files import export_to_zip
from posterior_pole.clinic.exports.selection import finished_reports
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.corrections import amend_patient
from posterior_pole.options import ExportFormat
from signing import sign_visit


@pytest.mark.parametrize(("chosen", "suffix"), [("pdf", ".pdf"), ("fhir", ".json"), ("dicom", ".dcm")])
def test_each_finished_visit_gets_a_file_and_a_zip_holds_the_same(
    store, visit, export, capsys, chosen, suffix
):
    sign_visit(store, visit("7"))
    visit("8")
    sign_visit(store, mixed_up := visit("9"))
    receive(store, Upload("10_R.png", store.originals.path(mixed_up.file).read_bytes()), "two")
    (file,) = export(chosen)
    assert (file.name[:13], file.suffix, file.parent.stat().st_mode & 0o077) == ("7-2025-03-04-", suffix, 0)
    assert "on the worklist (visits: 2)" in capsys.readouterr().out
    archive = zipfile.ZipFile(io.BytesIO(export_to_zip(store, finished_reports(store), ExportFormat(chosen))))
    assert {name: archive.read(name) for name in archive.namelist()} == {file.name: file.read_bytes()}


def test_since_keeps_an_old_visit_that_was_signed_or_corrected_lately(store, visit, export, signed_days_ago):
    signed_days_ago(10)
    old, amended, corrected, late = map(visit, "6789")
    for case in (old, amended, corrected):
        sign_visit(store, case)
    signed_days_ago(0)
    sign_visit(store, amended, 2)
    sign_visit(store, late)
    amend_patient(store, corrected.patient.id, "8", "Ann", "Me")
    assert export("pdf", "--since", str(date.today() + timedelta(2))) == []
    assert [file.name[0] for file in export("pdf", "--since", str(date.today() - timedelta(1)))] == list(
        "789"
    )


def test_an_id_cannot_lead_out_of_the_folder(store, visit, export):
    sign_visit(store, case := visit())
    amend_patient(store, case.patient.id, "../../a:b*", "", "Me")
    assert [file.name[:14] for file in export("pdf")] == ["a_b-2025-03-04"]


def test_csv_is_the_dashboards_and_replaces_only_an_export(store, visit, export, tmp_path, capsys):
    visit("7", "2025-03-04")
    visit("8", "2025-06-01")
    export("csv", into="all.csv")
    assert (tmp_path / "all.csv").read_bytes() == export_csv(store)
    export("csv", "--since", "2025-06-01", into="all.csv")
    assert [line[0] for line in (tmp_path / "all.csv").read_text().splitlines()[1:]] == ["8", "8"]
    (notes := tmp_path / "notes.csv").write_text("my notes")
    export("csv", into="notes.csv", status=2)
    assert notes.read_text() == "my notes"
    assert "not an export as this command left it" in capsys.readouterr().err
    (tmp_path / "all.csv").write_bytes(edited := export_csv(store) + b"Telephoned patient 8\n")
    export("csv", into="all.csv", status=2)
    assert (tmp_path / "all.csv").read_bytes() == edited


def test_a_place_that_cannot_be_used_is_explained(store, visit, export, tmp_path, capsys, monkeypatch):
    sign_visit(store, visit())
    (tmp_path / "taken").write_text("")
    export("pdf", into="taken", status=2)
    export("pdf", into="clinic/letters", status=2)
    monkeypatch.setenv("POSTERIOR_POLE_HOME", str(tmp_path / "nowhere"))
    export("pdf", status=2)
    with pytest.raises(SystemExit, match="2"):
        main(["export", "--format", "pdf", "--output", "out", "--since", "04/03/2025"])
    said = " ".join(capsys.readouterr().err.split())
    assert all(words in said for words in ("cannot be written", "within the store", "no cases", "YYYY-MM-DD"))
