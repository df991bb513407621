"""Catchment rainfall predicted from a storm track."""
