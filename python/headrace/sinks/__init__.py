"""Writing a result to files, so that a failure spoils nothing and no scan finds one half written."""
