"""Sections of the Release page."""
