"""Track files: one reader per format, followed by a common cleaning step."""
