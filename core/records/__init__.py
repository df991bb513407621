"""Gauge records: time series, storm passages and floods."""
