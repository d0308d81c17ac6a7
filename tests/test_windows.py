"""Nobody can run Windows here, so these tests give the code the behaviour that Windows documents."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest
from filelock import FileLock, Timeout
from tenacity import stop_after_attempt

from posterior_pole import disk
from posterior_pole.cli.main import main
from posterior_pole.errors import StoreError
from posterior_pole.jobs import Job, JobProcess, State, process


@pytest.fixture
def windows(monkeypatch):
    for module in (disk, process):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32", executable=sys.executable))


def in_use(monkeypatch, owner, name, while_):
    """Make a function fail as Windows does on a file that another process has open."""
    real = getattr(owner, name)

    def guarded(*arguments, **options):
        if while_():
            raise PermissionError(13, "The file is being used by another process")
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, guarded)


def twice():
    answers = iter([True, True])
    return lambda: next(answers, False)


def test_a_finished_job_says_so_although_its_state_is_open_elsewhere(windows, monkeypatch, tmp_path):
    job = Job(tmp_path)
    job.write(State())
    in_use(monkeypatch, Path, "replace", twice())
    in_use(monkeypatch, Path, "read_bytes", twice())
    monkeypatch.setattr(os, "_exit", Mock())
    JobProcess(str(tmp_path))._end("")
    assert job.succeeded


@pytest.mark.slow
def test_removing_a_job_waits_for_its_process_to_let_go_of_the_folder(windows, monkeypatch, tmp_path):
    job = Job(tmp_path / "table")
    job.folder.mkdir()
    job.write(State())
    (job.folder / "patient.jpg").touch()
    work = "import sys, time; from posterior_pole.jobs import JobProcess as P; "
    work += "P(sys.argv[1]).do(lambda: (print(flush=True), time.sleep(60)))"

    def is_held():
        try:
            with FileLock(job.folder / "lock", blocking=False):
                return False
        except Timeout:
            return True

    with subprocess.Popen([sys.executable, "-c", work, job.folder], stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        in_use(monkeypatch, disk.shutil, "rmtree", is_held)
        job.remove()
    assert not job.folder.exists()


def test_pictures_that_cannot_be_removed_are_reported(windows, monkeypatch, tmp_path):
    in_use(monkeypatch, disk.shutil, "rmtree", lambda: True)
    monkeypatch.setattr(disk.remove_folder.retry, "stop", stop_after_attempt(2))
    with pytest.raises(StoreError, match="may still hold pictures"):
        Job(tmp_path).remove()


@pytest.mark.parametrize("attached", [True, False])
def test_a_background_process_has_its_own_console_and_no_pipe_on_stdin(windows, monkeypatch, attached):
    flags = {"CREATE_NO_WINDOW": 0x08000000, "BELOW_NORMAL_PRIORITY_CLASS": 0x4000}
    for name, value in {**flags, "Popen": Mock()}.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)
    process.start_process(time.sleep, 1, attached=attached)
    options = subprocess.Popen.call_args.kwargs
    assert (options["creationflags"], options["stdin"]) == (sum(flags.values()), subprocess.DEVNULL)


@pytest.mark.slow
def test_an_attached_process_ends_when_its_parent_is_killed():
    start = "import signal; from posterior_pole.jobs.process import start_process; "
    start += "print(start_process(signal.pause, attached=True).pid, flush=True); signal.pause()"
    with subprocess.Popen(
        [sys.executable, "-c", start], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        while child.num_threads() < 2:
            time.sleep(0.05)
        parent.kill()
        # The child shares the parent's standard error, which ends only when both have.
        assert parent.communicate(timeout=60) == (b"", b"")


def test_the_server_starts_in_this_process_so_no_path_passes_through_a_command_line(monkeypatch):
    run = Mock()
    for name, value in {"runpy.run_module": run, "os.umask": Mock(), "sys.argv": ["posterior-pole"]}.items():
        monkeypatch.setattr(name, value)
    with pytest.raises(SystemExit):
        main(["dashboard"])
    run.assert_called_once_with("streamlit", run_name="__main__")
    assert Path(sys.argv[2]).is_file()
