"""Check that the two lists which map the source folders to the package `posterior_pole` are complete."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_imports_holds_a_link_to_each_part_of_the_package():
    parts = [*(ROOT / "core").glob("*.py"), ROOT / "core" / "py.typed", ROOT / "dashboard", ROOT / "weights"]
    parts += [file.parent for file in (ROOT / "core").glob("*/__init__.py")]
    links = [link for link in (ROOT / ".imports" / "posterior_pole").iterdir() if link.is_symlink()]
    assert {link.name: link.readlink() for link in links} == {
        part.name: Path("../..") / part.relative_to(ROOT) for part in parts
    }


def test_pyproject_lists_every_folder_of_python_files_as_a_package():
    packages = {
        ".".join([package, *file.parent.relative_to(ROOT / folder).parts])
        for package, folder in SETUPTOOLS["package-dir"].items()
        for file in (ROOT / folder).rglob("*.py")
    }
    assert set(SETUPTOOLS["packages"]) == packages
