"""Readers for rain, flow, level and storage files."""
