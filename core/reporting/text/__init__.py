"""Formatting of results as text in the current language."""
