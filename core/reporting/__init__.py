"""Text, charts and export files that the pages, the commands and the Python API share."""
