import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec

import pytest

from posterior_pole.dashboard.state import preload

OPEN_PAGES = """
import sys
from importlib.resources import files
from streamlit.testing.v1 import AppTest
import posterior_pole.dashboard.web.routes
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state import services

store = Store(sys.argv[1])
services._services = services.Services(store, Supervisor(store))
for name in sys.argv[2:]:
    tab = AppTest.from_file(files("posterior_pole.dashboard") / "app.py", default_timeout=120)
    assert not tab.switch_page(f"views/{name}.py").run().exception
    assert "torch" not in sys.modules, name
"""


@pytest.mark.parametrize("name", sorted({*preload.dashboard_modules(), *preload.DEMO_MODULES}))
def test_every_module_to_preload_exists(name):
    assert find_spec(f"posterior_pole.{name}")


def test_a_module_that_fails_to_import_does_not_stop_the_rest(monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(preload, "_pending", [])
    monkeypatch.delitem(sys.modules, "posterior_pole.dashboard.views", raising=False)
    preload.preload(["no_such_module", "dashboard.views"])
    preload.join_imports()
    assert "posterior_pole.dashboard.views" in sys.modules


@pytest.mark.slow
def test_the_server_preloads_neither_torchvision_nor_the_trunks_runtime():
    script = (
        "import sys; from posterior_pole.dashboard.state.preload import *; preload(dashboard_modules());"
        "join_imports(); print(*sys.modules)"
    )
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    )
    assert loaded & {"torch", "torchvision", "openvino"} == {"torch"}


@pytest.mark.slow
def test_a_page_that_does_not_wait_for_pytorch_does_not_import_it(tmp_path):
    views = files("posterior_pole.dashboard").glob("views/[a-z]*.py")
    names = {view.stem for view in views if "wait_for_imports()" not in view.read_text()}
    assert names >= set(preload.PAGES_WITHOUT_PYTORCH)
    subprocess.run([sys.executable, "-c", OPEN_PAGES, tmp_path, *sorted(names)], check=True)
