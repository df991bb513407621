"""Tabs and charts of the Past events page."""
