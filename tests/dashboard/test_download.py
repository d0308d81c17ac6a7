from types import SimpleNamespace

from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from posterior_pole.dashboard.ui import download


def test_a_download_outlasts_other_tabs_runs_and_is_then_let_go(monkeypatch):
    storage, urls = MemoryMediaFileStorage("/media"), []
    files = MediaFileManager(storage)

    def click(_label, make, name, mime_type, **_):
        urls.append(files.execute_deferred(files.add_deferred(make, mime_type, "button", name)))

    def is_served_after_three_runs():
        for _ in range(3):
            files.remove_orphaned_files()
        return any(file_id in urls[0] for file_id in storage._files_by_id)

    monkeypatch.setattr(download.runtime, "get_instance", lambda: SimpleNamespace(media_file_mgr=files))
    monkeypatch.setattr(download.st, "download_button", click)
    download.download_button("Letter", lambda: b"%PDF", "letter.pdf", "application/pdf")
    assert is_served_after_three_runs()
    download._keeper._release.function()
    assert not is_served_after_three_runs()
