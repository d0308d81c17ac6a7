"""An evaluation laid out in words, tables and figures, for the dashboard and the HTML report alike."""
