"""The address of the Due page."""

from posterior_pole.dashboard.screens.due.page import show

show()
