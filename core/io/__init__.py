"""Readers that convert files and live feeds to tracks and gauge series."""
