import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "fault",
    [
        "int(name)",
        "threading.Thread(target=int, args=[name]).start()",
        "warnings.warn(name)",
        "logging.error('%s at %d', name, 3)",
        "logging.error(name, exc_info=KeyError(name))",
    ],
)
def test_a_fault_is_reported_without_its_words(fault):
    script = "import logging, sys, threading, warnings, posterior_pole.logs as logs; name = sys.argv[1]"
    command = [sys.executable, "-c", f"{script}; logs.redact_logs(); {fault}", "Kowalska"]
    logged = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert logged
    assert "Kowalska" not in logged
