"""Tabs, charts and text of the inflow paper's page."""
