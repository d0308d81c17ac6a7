"""Fill a store with made-up visits, each with a photograph of either eye.

Each patient comes four times in four years. A tenth of visits are referred, and the last 200 are unsigned.
"""

import json
from dataclasses import asdict

import numpy as np

from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.cameras.dust import update_profiles
from posterior_pole.clinic.grading.serialisation import verdict_to_json
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.predictions import stored_predictions
from posterior_pole.imaging.perceptual_hash import BYTES
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.summaries import FLAWS, P_GRADES, inputs_of_many
from posterior_pole.models.pooling import FEATURES
from posterior_pole.referral.decision import Decision, Verdict

UNSIGNED = 200
SIGNATURE = Signature("Made-up camera", "1", 4000, 3000, (0.1, 0, 0.9, 1)).to_json()
ANATOMY = json.dumps({"right_eye": 0.5, "field": "macula", "field_confidence": 0.99})


def add_visits(store: Store, visits: int) -> None:
    verdict = verdict_to_json(Verdict(Decision.ROUTINE, ("why",)))
    with store.writing() as database:
        database.executescript(
            f"""
            CREATE TEMP TABLE v AS WITH RECURSIVE n(i) AS
                    (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {visits})
                SELECT i, i % {visits // 4} + 1 AS patient, i % 10 = 3 AS referred,
                    i <= {visits - UNSIGNED} AS signed,
                    date('now', ((i - {visits}) * 1500 / {visits}) || ' days') AS day FROM n;
            CREATE TEMP TABLE k AS SELECT v.*, 2 * i + side AS id, iif(side, 'left', 'right') AS eye,
                iif(referred, 'refer', 'routine') AS outcome FROM v, (SELECT 0 AS side UNION SELECT 1);
            INSERT INTO patients (id, code, key, stem, name, born, lot) SELECT DISTINCT
                patient, 'P' || patient, 'p' || patient, 'p' || patient, 'Name', '', 0.5 FROM v;
            INSERT INTO cases (id, patient_id, name, digest, file, eye, taken, dated, origin, reading_id,
                    signoff_id, anatomy)
                SELECT id, patient, id || '.jpg', hex(randomblob(32)), '', eye, day, 1, '', id,
                    iif(signed, i, NULL), '{ANATOMY}' FROM k;
            INSERT INTO readings (id, case_id, at, model, decision, priority, need, grade, verdict)
                SELECT id, id, day, '', outcome, 0, abs(random() % 1000) / 1e6, 2 * referred,
                    replace('{verdict}', 'routine', outcome) FROM k;
            INSERT INTO batches (key, at, latest)
                SELECT DISTINCT day, day || 'T09:00:00+00:00', day || 'T09:00:00+00:00' FROM v;
            INSERT INTO arrivals (batch, name, fate, remark, case_id)
                SELECT day, id || '.jpg', 'stored', '', id FROM k;
            INSERT INTO signoffs (id, at, reviewer, masked, amended, per_photograph, photographs, outcome,
                    days, interval, disagreements, note)
                SELECT i, day || 'T12:00:00+00:00', 'Reviewer ' || (i % 7), 0, 0, 0, 2, outcome,
                    iif(referred, 91, 365), '', '', '' FROM k WHERE signed AND eye = 'left';
            INSERT INTO signed_photographs SELECT i, id, id, eye, 'graded' FROM k WHERE signed;
            INSERT INTO signed_eyes (signoff_id, eye, grade, maculopathy)
                SELECT i, eye, 2 * referred, 0 FROM k WHERE signed;
            INSERT INTO attendances (signoff_id, at, reviewer, seen) SELECT
                i, day || 'T12:00:00+00:00', 'Reviewer', day FROM v WHERE signed AND referred AND i % 50 != 3;
            INSERT INTO cameras (id, name, confirmed) VALUES (1, 'Made-up camera', 1);
            INSERT INTO picture_formats (id, camera_id, signature) VALUES (1, 1, '{SIGNATURE}');
            INSERT INTO observations (case_id, format_id, signature) SELECT id, 1, '{SIGNATURE}' FROM k;
            """
        )
    update_profiles(store)


def add_results(store: Store, grader: FeatureGrader) -> None:
    """Give each case random features, and the scores of a public photograph that has a like grade.

    The draws and the feature map are cut to a page each, since only their presence matters here.
    """
    random, public = np.random.default_rng(0), stored_predictions(grader.model).tables[grader.method]
    results = {}
    for grade, rows in ((0, public.query("dr_grade < 2")), (2, public.query("dr_grade >= 2"))):
        inputs = {
            name: np.broadcast_to(value, len(rows)).tolist()
            for name, value in inputs_of_many(rows).flat().items()
        }
        results[grade] = [
            (json.dumps(dict(zip(inputs, values, strict=True))), json.dumps(mean))
            for *values, mean in zip(*inputs.values(), rows[P_GRADES].to_numpy().tolist(), strict=True)
        ]
    flaws = json.dumps(asdict(Flaws(**dict.fromkeys(FLAWS, False))))
    with store.writing() as database:
        for case_id, grade in database.execute("SELECT case_id, grade FROM readings").fetchall():
            database.execute(
                "INSERT INTO posteriors (case_id, model, model_folder, method, evidence, mean, summary,"
                " draws) VALUES (?, ?, '', '', ?, ?, '', zeroblob(6000))",
                [case_id, grader.key, *results[grade][random.integers(len(results[grade]))]],
            )
            database.execute(
                "INSERT INTO features VALUES (?, '', ?, ?, ?, zeroblob(2000))",
                [case_id, flaws, random.bytes(BYTES), random.random(FEATURES, np.float32).tobytes()],
            )
        database.execute("UPDATE cases SET extractor = ?", [grader.model.extractor])
