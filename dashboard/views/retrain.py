"""Keep the address of the Retrain page."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.retrain.page import show

show()
