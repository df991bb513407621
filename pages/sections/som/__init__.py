"""Tabs, charts and text of the Track map page."""
