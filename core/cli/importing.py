"""The `import` command: store and grade photographs as the dashboard does, once or as they appear."""

import argparse
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from rich.console import Console

from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.clinic.cameras.dust import update_profiles
from posterior_pole.clinic.grading.background import BackgroundGrader
from posterior_pole.clinic.grading.queue import waiting_in_batch
from posterior_pole.clinic.intake.folder_watch import FolderWatch
from posterior_pole.clinic.intake.from_disk import absolute, files_to_import, import_file
from posterior_pole.clinic.intake.ledger import folder_mark, recorded
from posterior_pole.clinic.intake.upload_log import (
    LoggedUpload,
    Source,
    UploadStatus,
    finished_uploads,
    last_upload_id,
    logged_uploads,
    uploaded_cases,
)
from posterior_pole.clinic.intake.watched_folders import require_watchable
from posterior_pole.clinic.intake.watcher import batch_prefix
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.terms import NOTICE

GRADING_POLL_SECONDS, WATCHING_POLL_SECONDS = 0.2, 1
COUNTED_AS = {
    UploadStatus.REPEAT: "already here",
    UploadStatus.MIX_UP: "possibly mixed up",
    UploadStatus.REFUSED: "not read",
    UploadStatus.PASSED_OVER: "skipped",
}


def run(arguments: argparse.Namespace) -> int:
    os.umask(0o077)
    if arguments.watch:
        _watch([*dict.fromkeys(map(absolute, arguments.paths))], arguments.skip_existing)
    if arguments.skip_existing:
        raise PosteriorPoleError("--skip-existing would leave nothing to import; give it with --watch")
    return _import(arguments.paths)


def _import(paths: Sequence[Path]) -> int:
    files = files_to_import(paths)
    if not any(os.path.lexists(file.path) for file in files):
        raise PosteriorPoleError(f"{', '.join(map(str, paths))}: no photographs are there; check the path")
    store, batch = Store(), f"{Source.IMPORT}:{secrets.token_hex(8)}"
    with BackgroundGrader(store) as grader:
        for file in track(files, total=len(files), description="Storing"):
            import_file(store, file, batch)
        _await_grading(store, batch, grader, "Grading")
        update_profiles(store)  # The grader would learn the last photographs' dust only once it was idle.
        _await_grading(store, batch, grader, "Grading again without dust")
    uploads = logged_uploads(store, batch)
    _print_uploads(store, uploads)
    counts = Counter(COUNTED_AS.get(upload.upload_status) or _decision(upload) for upload in uploads)
    totals = ", ".join(f"{count:,} {words}" for words, count in counts.most_common())
    _print(f"{len(uploads):,} {'file' if len(uploads) == 1 else 'files'}: {totals}. {NOTICE}")
    return int(any(upload.upload_status is UploadStatus.REFUSED for upload in uploads))


def _await_grading(store: Store, batch: str, grader: BackgroundGrader, description: str) -> None:
    def graded() -> Iterator[int]:
        done = 0
        while done < total:
            if grader.problem:
                raise PosteriorPoleError(f"the files are stored, but not all are graded. {grader.problem}")
            time.sleep(GRADING_POLL_SECONDS)
            before, done = done, max(done, total - waiting_in_batch(store, batch))
            yield from range(before, done)

    if total := waiting_in_batch(store, batch):
        for _ in track(graded(), total=total, description=description):
            pass


def _watch(folders: list[Path], skip_existing: bool) -> NoReturn:
    store = Store()
    for folder in folders:  # A share that was watched before may be back soon, but a new path may be a typo.
        if not recorded(store, [folder_mark(str(folder))]):
            require_watchable(store, folder)
    printed, said = dict.fromkeys(folders, last_upload_id(store)), dict[object, str]()

    def say_once(subject: object, news: str) -> None:
        if news and said.get(subject) != news:
            print_error(news)
        said[subject] = news

    with ExitStack() as running:
        grader = running.enter_context(BackgroundGrader(store))
        occasion = Source.IMPORT if skip_existing else ""
        watches = [running.enter_context(FolderWatch(store, folder, occasion)) for folder in folders]
        while True:
            say_once(grader, grader.problem or "")
            for watch in watches:
                folder, state = watch.folder, watch.state
                if state.problem or state.searched:
                    say_once(watch, f"{folder}: {state.problem or 'watching it (Ctrl+C stops)'}")
                if uploads := finished_uploads(store, batch_prefix(folder), printed[folder]):
                    _print_uploads(store, uploads)
                    printed[folder] = uploads[-1].id
            time.sleep(WATCHING_POLL_SECONDS)


def _print_uploads(store: Store, uploads: Sequence[LoggedUpload]) -> None:
    """Print each new case's decision, and on standard error whatever needs a person."""
    record_shown(store, uploaded_cases(uploads))
    for upload in uploads:
        if upload.upload_status is UploadStatus.STORED:
            _print(f"{upload.name}: {_decision(upload)}")
        if upload.upload_status is UploadStatus.MIX_UP:
            print_error(f"{upload.name}: it is here under another patient, eye or date; check it in Upload")
        elif upload.remark and upload.upload_status in (UploadStatus.STORED, UploadStatus.REFUSED):
            print_error(f"{upload.name}: {upload.remark}")


def _decision(upload: LoggedUpload) -> str:
    return upload.case.label.lower() if upload.case else "deleted"


def _print(line: str) -> None:
    Console(soft_wrap=True).print(plain(line))
