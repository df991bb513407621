"""Screens, charts and text of the Gate exercise page."""
