import csv

import pytest

from dusty import DUST, as_file, eyes
from posterior_pole import learn_profiles
from posterior_pole.cli.main import main

pytestmark = pytest.mark.slow


def test_many_photographs_are_graded_as_each_is_with_their_profile(grader):
    photographs = eyes(12)
    (profile,) = learn_profiles(photographs)
    first = next(grader.grade_all(photographs))
    alone, as_it_is = grader.grade(photographs[0], profile), grader.grade(photographs[0])
    assert (first.dust.profile, first.dust.specks, as_it_is.dust) == (profile.version, len(DUST), None)
    assert first.embedding.fingerprint == alone.embedding.fingerprint != as_it_is.embedding.fingerprint
    assert next(grader.grade_all(photographs, learn_dust=False)).dust is None


@pytest.mark.parametrize(("flags", "specks"), [([], "3"), (["--keep-dust"], "")])
def test_the_command_learns_dust_and_says_so_unless_told_not_to(tmp_path, capsys, flags, specks):
    for file in map(as_file, eyes(12)):
        (tmp_path / file.name).write_bytes(file.content)
    assert main(["grade", str(tmp_path), "--output", str(tmp_path / "grades.csv"), *flags]) == 0
    with (tmp_path / "grades.csv").open() as stream:
        assert max(row["dust_specks"] for row in csv.DictReader(stream)) == specks
    assert ("3 specks of dust found in 12 photographs" in capsys.readouterr().out) == bool(specks)
