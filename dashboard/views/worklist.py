"""The address of the Worklist page."""

from posterior_pole.dashboard.screens.worklist.page import show

show()
