"""Builders of Plotly charts and pydeck maps."""
