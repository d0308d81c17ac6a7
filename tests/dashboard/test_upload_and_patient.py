import itertools

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.amendments import amendments
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from support import diseased, encoded, retina


@pytest.fixture
def send(store):
    """Return a function that uploads files of these names together, without grading them."""
    numbers = itertools.count()

    def send(*names):
        batch = str(next(numbers))
        for name in names:
            receive(store, Upload(name, b"%d" % next(numbers)), batch)

    return send


def identifiers(store):
    with store.reading() as database:
        return [case.patient.identifier for case in select_cases(database)]


def buttons(tab, label):
    return [button for button in tab.button if button.label == label]


def click(tab, label, index=0):
    buttons(tab, label)[index].click().run()


def type_into(tab, label, text):
    [box for box in tab.text_input if box.label == label][-1].set_value(text)


def words(elements):
    return " ".join(element.value for element in elements)


def test_the_page_says_what_became_of_each_file(graded, open_page):
    pictures = {"1_L.png": diseased(), "2_L.png": diseased(), "3_L.png": encoded(retina())[:900]}
    graded(pictures | {"IMG_0001.png": retina(), "copy.png": retina(), "Thumbs.db": b"?"})
    tab = open_page("upload")
    assert "2 new cases from 6 files" in words(tab.main.subheader)
    lists = [(expander.label, words(expander.text)) for expander in tab.expander]
    for (heading, lines), (in_heading, in_lines) in zip(
        lists,
        [
            ("1 file could not be read", "3_L.png: it is damaged or cut short"),
            ("Possible mix-up: 1 file", "2_L.png: it is the same photograph as 1_L.png"),
            ("1 file already here", "copy.png: it is the same photograph as IMG_0001.png"),
            ("1 file skipped", "Thumbs.db: it is a document or a system file"),
        ],
        strict=True,
    ):
        assert in_heading in heading
        assert in_lines in lines


def test_a_next_visit_is_merged_with_the_chosen_patient_under_a_name(store, send, open_page):
    for _ in range(3):
        send("503_left.jpg")
    tab = open_page("upload")
    assert len(buttons(tab, "Same person")) == 2
    click(tab, "Same person", 0)
    click(tab, "Merge the records")
    assert "your name" in words(tab.error)
    assert identifiers(store) == ["503", "503 (2)", "503 (3)"]
    type_into(tab, "Your name", "Tester")
    click(tab, "Merge the records")
    assert identifiers(store) == ["503", "503 (2)", "503"]
    assert (amendments(store, 3)[0].reviewer, tab.session_state["session"].reviewer) == ("Tester", "Tester")


def test_the_button_for_returning_patients_leaves_out_those_with_two_matches(store, send, open_page):
    send("1_L", "2_L")
    send("2_L")
    send("1_L", "2_L")
    tab = open_page("upload", reviewer="Tester")
    click(tab, "Merge the 1 with only one match")
    assert identifiers(store)[3:] == ["1 (2)", "2 (3)"]
    click(tab, "Merge the records")
    click(tab, "None of them")
    assert (identifiers(store)[3:], buttons(tab, "Same person")) == (["1", "2 (3)"], [])


def test_typing_another_patients_id_shows_both_and_the_merge_can_be_undone(store, send, open_page):
    send("1_L", "2_L")
    tab = open_page("patient", reviewer="Tester", patient=2)
    for answer, afterwards in (("Cancel", ["1", "2"]), ("Merge the records", ["1", "1"])):
        click(tab, "ID and name")
        type_into(tab, "Patient ID", "1")
        click(tab, "Save")
        assert all(f"Patient ID: ` {identifier} `" in words(tab.markdown) for identifier in "12")
        click(tab, answer)
        assert identifiers(store) == afterwards
    tab = open_page("patient", reviewer="Tester", patient=1)
    click(tab, "Undo")
    click(tab, "Move back")
    assert identifiers(store) == ["1", "2"]


def test_a_patient_whose_only_photograph_was_moved_can_be_deleted_under_a_name(store, send, open_page):
    send("XQ42_L")
    with store.reading() as database:
        (case,) = select_cases(database)
    amend_case(store, case.id, "77", case.eye, case.taken, "Tester")
    tab = open_page("patient", patient=case.patient.id)
    click(tab, "Delete")
    click(tab, "Delete permanently")
    assert "your name" in words(tab.error)
    type_into(tab, "Your name", "Tester")
    click(tab, "Delete permanently")
    assert amendments(store, case.id)[0].change == "patient changed from [deleted] to 77"


def test_after_a_deletion_the_page_says_what_must_still_be_checked(send, open_page):
    send("XQ4242_L.jpg", "scan of XQ4242.jpg")
    tab = open_page("patient", reviewer="Tester", patient=1)
    click(tab, "Delete")
    click(tab, "Delete permanently")
    assert "scan of XQ4242.jpg is in another record" in words(tab.warning)


@pytest.mark.parametrize(("action", "answer"), [("ID and name", "Save"), ("Delete", "Delete permanently")])
def test_a_dialog_does_not_override_what_another_tab_changed_meanwhile(
    store, send, open_page, action, answer
):
    send("1_L")
    tab = open_page("patient", reviewer="Tester", patient=1)
    click(tab, action)
    amend_patient(store, 1, "2", "", "Colleague")
    send("2_R")
    click(tab, answer)
    assert "meanwhile" in words(tab.error)
    assert identifiers(store) == ["2", "2"]
