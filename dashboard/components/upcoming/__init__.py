"""Tell the viewer which pictures the next visit has, so that it can fetch them ahead of time."""
