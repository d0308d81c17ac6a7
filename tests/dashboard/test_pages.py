from pathlib import Path

import pytest

from support import diseased

PAGES = sorted(view.stem for view in Path(__file__).parents[2].glob("dashboard/views/[a-z]*.py"))


@pytest.mark.parametrize("name", PAGES)
def test_every_page_opens_on_an_empty_store(open_page, name):
    tab = open_page(name)
    assert [error.value for error in tab.error] == []
    assert len(tab.main)


def test_a_page_is_opened_at_its_address_and_for_its_reviewer(open_page, graded):
    first, second = graded({"Kowalska_L.png": diseased(), "Nowak_L.png": diseased(seed=1)})
    for case in (first, second):
        tab = open_page("review", reviewer="Tester", case=case.id)
        assert case.patient.identifier in tab.main.subheader[0].value
        assert any("Tester" in line.value for line in tab.sidebar.markdown)
