"""The Upload page takes photographs in, and says what became of each file."""

from posterior_pole.dashboard.screens.upload.page import show

show()
