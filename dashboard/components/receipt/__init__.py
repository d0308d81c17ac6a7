"""Tell the browser that an entry has been signed, so that it may forget it."""
