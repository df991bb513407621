"""Tabs and charts of the track paper's page."""
