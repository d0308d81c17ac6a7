"""The address of the Cameras page."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.cameras.page import show

show()
