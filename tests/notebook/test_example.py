from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[2] / "docs" / "example.ipynb"


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_a_result(tmp_path):
    notebook = nbformat.read(EXAMPLE, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(part in html for part in ("data:image/jpeg", "<svg", "p_referable", "referable_auc"))
