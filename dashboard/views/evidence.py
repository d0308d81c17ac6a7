"""Keep the address of the Evidence page."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.evidence.page import show

show()
