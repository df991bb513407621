"""Steps and text of the Your own reservoir page."""
