"""Charts and text of the Analogs page."""
