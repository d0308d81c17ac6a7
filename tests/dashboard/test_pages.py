from pathlib import Path

import pytest

PAGES = sorted(view.stem for view in Path(__file__).parents[2].glob("dashboard/views/[a-z]*.py"))


@pytest.mark.parametrize("name", PAGES)
def test_every_page_opens_on_an_empty_store(open_page, name):
    tab = open_page(name)
    assert [error.value for error in tab.error] == []
    assert len(tab.main)
