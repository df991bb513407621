"""Session state, URL parameters and per-browser persistent storage."""
