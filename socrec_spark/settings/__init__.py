"""Groups of settings that several jobs and models share."""
