from posterior_pole import find_photographs


def test_a_folder_gives_each_file_once_and_skips_junk(tmp_path):
    kept = ["IM0001", "a.JPG", "b.heic", "export.xml/c.jpg", "visit.2/é Ω.png"]
    for name in [*kept, "Thumbs.db", ".DS_Store", "._a.JPG", "labels.CSV", "DICOMDIR", "__MACOSX/a.JPG"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "visit.2" / "loop").symlink_to(tmp_path)
    assert find_photographs([tmp_path, tmp_path / "a.JPG"]) == [tmp_path / name for name in kept]


def test_a_link_to_a_file_keeps_its_own_name(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "b.jpg").symlink_to("a.jpg")
    assert [path.name for path in find_photographs([tmp_path])] == ["a.jpg", "b.jpg"]


def test_a_named_path_is_never_passed_over(tmp_path):
    (tmp_path / "notes.txt").touch()
    paths = [tmp_path / "notes.txt", tmp_path / "missing.jpg"]
    assert find_photographs(paths) == paths
