import os
import time
from pathlib import Path

import pytest

from posterior_pole.clinic.retraining.datasets import own_sources
from posterior_pole.clinic.retraining.label_tables import REPORT, uploaded_table, uploaded_tables
from posterior_pole.errors import LabelError
from support import encoded, retina


@pytest.fixture
def table(store):
    table = uploaded_table(store, "0" * 16)
    table.add("set/labels.csv", b"id_code,DR,camera\na,2,x\nb,,x\ngone,4,x\n")
    for name in "abc":
        table.add(f"set/images/{name}.png", encoded(retina(300)))
    return table


def press(tab, label):
    next(button for button in tab.button if button.label == label).click().run()


@pytest.mark.slow
def test_the_page_says_what_was_read_and_what_was_left_out(open_page, table):
    press(open_page("tables"), "Read the pictures")
    while table.job.running:
        time.sleep(0.05)
    said = "\n".join(text.value for text in open_page("tables").text)
    for words in (
        "“DR” as the retinopathy grade",
        "1 row with no label: row 3",
        "1 picture with no row: “images/c.png”",
        "1 column: “camera”",
        "row 4, set/gone: it cannot be opened",
    ):
        assert words in said
    assert table.load_dataset().table["dr_grade"].tolist() == [2]

    (table.folder / REPORT).unlink()  # The first release kept none.
    assert "row 4, set/gone" in open_page("tables").text[0].value


def test_a_table_is_removed_only_after_a_confirmation_and_is_then_named_as_removed(open_page, store, table):
    tab = open_page("tables")
    press(tab, "Remove")
    assert uploaded_tables(store) == [table]
    press(tab, "Remove the table")
    assert uploaded_tables(store) == []
    with pytest.raises(LabelError, match="has been removed"):
        table.load_dataset()


@pytest.mark.slow
def test_labels_are_corrected_without_the_pictures_and_a_bad_table_changes_nothing(open_page, store, table):
    def read(button, tab):
        press(tab, button)
        while table.being_read:
            time.sleep(0.05)
        dataset = table.load_dataset()
        return dataset, {Path(row.file).stem: row.dr_grade for row in dataset.table.itertuples()}

    def correct(name, content):
        tab = open_page("tables")
        press(tab, "Correct the labels")
        table.add(name, content)
        return read("Use these labels", tab.run())

    first, _ = read("Read the pictures", open_page("tables"))
    revision = own_sources(store)[1].revision
    assert correct("set/labels.csv", b"file,grade\na,7\n")[1] == {"a": 2}
    assert "row 2" in open_page("tables").error[0].value

    picture = table.folder / "files/set/images/a.png"
    picture.write_bytes(b"It need not be read again.")
    os.utime(picture, (1e9, 1e9))
    second, grades = correct("new.csv", b"file,grade\nc,4\na,1\n")
    assert grades == {"a": 1, "c": 4}
    assert second.features[0].equal(first.features[0])
    assert table.name.startswith("new.csv")
    assert (table.unreadable_rows, table.report.grade_counts) == ([], [0, 1, 0, 0, 1])
    assert own_sources(store)[1].revision != revision
