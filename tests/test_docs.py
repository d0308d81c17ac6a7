import re
from pathlib import Path

import pytest

from posterior_pole.cli.main import main
from support import encoded, retina

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clinic").mkdir()
    for name in ("eye.jpg", "clinic/eye.jpg"):
        Path(name).write_bytes(encoded(retina(), "JPEG", quality=95))
    Path("labels.csv").write_text("file,dr_grade\neye.jpg,0\n")


def examples(page, language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_librarys_examples_run(page, capsys):
    exec(examples(page, "python"), {})
    assert capsys.readouterr().out.startswith("routine No referable retinopathy seen;")


def test_the_notebook_pages_examples_run():
    exec(examples("docs/notebooks.md", "python"), {})
    assert Path("evidence/report.html").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md"])
def test_the_commands_examples_run(page):
    calls = re.findall("posterior-pole (.*)", examples(page, "sh"))
    assert {main(call.split()) for call in calls} == {0}
    assert "routine" in Path("grades.csv").read_text()


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
