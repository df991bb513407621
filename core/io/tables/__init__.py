"""Parsing of files into text tables, and of text into numbers and times, for track and gauge readers."""
