import re
from pathlib import Path

import pytest

from support import encoded, retina

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("clinic").mkdir()
    for name in ("eye.jpg", "clinic/eye.jpg"):
        Path(name).write_bytes(encoded(retina(), "JPEG", quality=95))
    exec("\n".join(re.findall("```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("routine No referable retinopathy seen.")
