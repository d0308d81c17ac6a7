"""Why uncertainty matters, for a room to see. Nothing here knows of the clinic."""

from posterior_pole.dashboard.state.preload import wait_for_imports

wait_for_imports()

from posterior_pole.dashboard.screens.demo.stage import stage

stage()
