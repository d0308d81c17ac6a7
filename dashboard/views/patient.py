"""The Patient page shows every visit of one patient, with its photographs and its PDF."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.patient.page import show

show()
