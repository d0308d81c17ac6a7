"""What happens to a clinic when a release changes the model, its trunk or its findings."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from choices import activate, apply, roll_back
from posterior_pole import Decision, Failure, Grader, Photograph, UnreadableFileError
from posterior_pole.clinic.grading import active_model, threshold_versions
from posterior_pole.clinic.grading.activation import preview_activation, previous_model
from posterior_pole.clinic.grading.active_model import active, model_path, new_model_is_waiting
from posterior_pole.clinic.grading.features import load_embedding, refresh_features
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.errors import ModelError
from posterior_pole.imaging.framing import Framing
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.models import bundle
from signing import sign_visit
from support import diseased, retina


@pytest.fixture
def upgrade(grader, tmp_path, monkeypatch):
    """Return a function that installs a release whose default model has another referral threshold."""

    def upgrade(refer=0.4):
        card, shipped = grader.model.card, tmp_path / f"release-{refer}"
        methods = {
            name: replace(one, policy=replace(one.policy, refer=refer)) for name, one in card.methods.items()
        }
        model = replace(grader.model, card=replace(card, methods=methods))
        model.save(shipped / "screening")
        for module in (bundle, threshold_versions):
            monkeypatch.setattr(module, "SHIPPED", shipped)
        monkeypatch.setattr(active_model, "shipped_versions", lambda: {"screening": model.version})
        return FeatureGrader()

    return upgrade


def in_use(store):
    return as_applied(store, FeatureGrader(model_path(store, active(store))))


def test_a_clinic_that_changed_nothing_moves_on_and_its_open_cases_are_graded_again(
    store, graded, cases, grader, upgrade
):
    active(store)
    signed, still_open = graded({"1_L": retina(), "2_L": diseased()})
    sign_visit(store, signed)
    new = upgrade()
    assert (in_use(store).name, new_model_is_waiting(store)) == (new.name, False)
    assert waiting(store) == [still_open.id]
    grade_waiting(store, new)
    assert [load_result(store, case).result.model for case in cases()] == [grader.name, new.name]


def test_a_clinic_with_applied_thresholds_stays_until_it_accepts_the_new_model(
    store, graded, cases, grader, upgrade
):
    graded({"1_L": retina()})
    apply(store, grader, replace(grader.policy, possible_retinopathy=0.0))
    before = in_use(store)
    for refer in (0.4, 0.45):  # It may let one release pass.
        new = upgrade(refer)
        assert (in_use(store).name, in_use(store).policy) == (before.name, before.policy)
        assert (waiting(store), new_model_is_waiting(store), previous_model(store)) == ([], True, None)

    assert preview_activation(store, "screening").preview.loosened == {
        (Decision.UNCERTAIN, Decision.ROUTINE): 1
    }
    activate(store, "screening")
    assert (in_use(store).name, new_model_is_waiting(store)) == (new.name, False)
    roll_back(store)
    assert (in_use(store).name, new_model_is_waiting(store)) == (before.name, True)


def test_a_held_clinic_can_still_apply_thresholds_to_its_open_cases(store, graded, cases, grader, upgrade):
    graded({"1_L": retina()})
    apply(store, grader, replace(grader.policy, refer=0.2))
    upgrade()
    held = FeatureGrader(model_path(store, active(store)))
    apply(store, held, replace(held.policy, possible_retinopathy=0.0))
    assert cases()[0].model_says is Decision.UNCERTAIN


def test_a_clinic_with_a_retrained_model_keeps_it_and_the_model_under_it(store, grader, upgrade):
    grader.model.save(store.folder / "retrained/1/clinic-1")
    activate(store, "retrained/1/clinic-1")
    upgrade()
    assert (active(store), new_model_is_waiting(store)) == ("retrained/1/clinic-1", True)
    roll_back(store)
    assert in_use(store).name == grader.name


def test_features_of_another_trunk_are_never_used(store, graded, cases, grader):
    (case,) = graded({"1_L": diseased()})
    first = load_result(store, case).result
    other = Grader(replace(grader.model, card=replace(grader.model.card, framing=Framing(quality=40))))
    with pytest.raises(ModelError, match="another trunk"):
        other.regrade(first)

    assert refresh_features(store, other, [case.id]) == {}
    with store.reading() as database:
        refreshed = load_embedding(database, case.id)
    expected = other.grade(Photograph(diseased())).embedding
    assert (refreshed.extractor, refreshed.fingerprint) == (expected.extractor, first.embedding.fingerprint)
    np.testing.assert_allclose(refreshed.features, expected.features, atol=1e-3)
    again = load_result(store, case)
    np.testing.assert_allclose(
        again.feature_grader().explain(again.result).cells, grader.explain(first).cells, atol=1e-3
    )


def test_nan_features_are_an_error_that_nobody_can_agree_to(store, graded, grader, monkeypatch):
    not_numbers = torch.full((1024, 14, 14), torch.nan, dtype=torch.float16)
    monkeypatch.setattr(
        type(grader.runtime), "__call__", lambda _, pictures, *rest: [not_numbers] * len(pictures)
    )
    with pytest.raises(UnreadableFileError, match="not a number"):
        grader.grade(Photograph(retina()))
    (case,) = graded({"1_L": retina()})
    stored = load_result(store, case)
    proposal = open_visit(store, case.id).answer.eyes["left"].proposal
    assert (case.model_says, type(stored), proposal) == (Decision.ERROR, Failure, None)


ONE_MORE_FINDING = """
import sys
from posterior_pole import terms

row = terms.Finding("drusen", "Drusen", "possible drusen", 0.01)
terms.FINDING_TABLE += (row,)
terms.REVIEWED_FINDINGS += (row,)
terms.DISEASES += (row.name,)
terms.FINDINGS[row.name] = row.label

from posterior_pole.cli.main import main
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.records.cases import require_case
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.evaluate import evaluate_group
from posterior_pole.evaluation.predictions import stored_predictions
from posterior_pole.models.bundle import Model

store, model = Store(sys.argv[1]), Model.load()
with store.reading() as database:
    case = require_case(database, 1)
assert print_visit(store, case.id, posteriors=True).startswith(b"%PDF")
assert b"model_p_drusen" in export_csv(store)
assert evaluate_group(stored_predictions(model), "test: deepdrid", model.card)
sys.exit(main(["grade", str(store.originals.path(case.file)), "--output", sys.argv[1] + "/grades.csv"]))
"""


@pytest.mark.slow
def test_older_models_and_stored_cases_open_when_a_release_has_one_more_finding(store, graded, tmp_path):
    graded({"1_L.png": diseased()})
    subprocess.run([sys.executable, "-c", ONE_MORE_FINDING, tmp_path], check=True)
    assert "p_drusen" in (tmp_path / "grades.csv").read_text()
