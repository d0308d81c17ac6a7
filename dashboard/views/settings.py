"""The address of the Settings page."""

from posterior_pole.dashboard.screens.settings.page import show

show()
