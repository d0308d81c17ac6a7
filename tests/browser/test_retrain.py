import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from posterior_pole import Decision
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.referral.clinician_grade import ClinicianGrade
from steps import at_case, button, drop, give_name, go
from support import diseased, retina


def test_sign_retrain_compare_activate_and_roll_back(page, new_tab, store):
    button(page, "Retrain").click()
    expect(page.get_by_text("That is too few")).to_be_visible()
    expect(button(page, "Retrain now")).to_be_disabled()

    go(page, "Upload")
    eyes = [diseased(side=500, seed=number) if number % 2 else retina(500) for number in range(16)]
    drop(page, {f"{n}_L.png": np.asarray(Image.fromarray(eye).rotate(22 * n)) for n, eye in enumerate(eyes)})
    go(page, "Review")
    give_name(page)
    at_case(page, re.compile("eye"))
    page.keyboard.type("3s")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("eye: Urgent")
    with store.reading() as database:
        *rest, left_open = select_cases(database, "c.signoff_id IS NULL")
    for case in rest:
        sign(
            store,
            case.id,
            ClinicianGrade(Decision.URGENT, 3)
            if int(case.patient.code) % 2
            else ClinicianGrade(Decision.ROUTINE, 0),
            "Tester",
        )

    button(page, "Retrain").click()
    expect(page.get_by_text("enough to retrain the grade, but not to tell")).to_be_visible()
    button(page, "Retrain now").click()
    expect(button(page, "Cancel")).to_be_visible()
    page.close()

    page = new_tab("retrain")
    expect(page.get_by_text("Too few cases to tell.")).to_be_visible()
    expect(page.get_by_text("Quadratic kappa")).to_be_visible()
    expect(page.get_by_text("Grading with")).to_contain_text("screening")
    button(page, "Activate anyway").first.click()
    button(page, "Activate clinic-1").click()
    expect(page.get_by_text("Grading with")).to_contain_text("clinic-1")

    def graded_by(model):
        tab = new_tab(f"review?case={left_open.id}")
        for _ in range(60):
            tab.get_by_role("tab", name="History").click()
            if model in tab.get_by_text("Graded by").text_content():
                return tab
            tab.wait_for_timeout(500)
            tab.reload()
        raise AssertionError(f"it was not graded by {model}")

    graded_by("clinic-1/")
    button(page, "Roll back to screening").click()
    expect(page.get_by_text("Grading with")).to_contain_text("screening")
    tab = graded_by("screening/")
    tab.get_by_role("tab", name="Posterior").click()
    tab.get_by_role("radio", name="Papers").click()
    expect(tab.get_by_text("paper-mc-dropout")).to_be_visible()
