"""Sections and charts of the Watch page."""
