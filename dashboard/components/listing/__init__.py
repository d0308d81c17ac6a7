"""Draw a long table whose cells may hold badges, links and buttons."""
