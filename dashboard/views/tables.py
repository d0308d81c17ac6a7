"""The address of the Label tables page."""

from posterior_pole.dashboard.screens.tables.page import show

show()
