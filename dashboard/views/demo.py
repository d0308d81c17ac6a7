"""The Demo page's address."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.demo.page import show

show()
