"""ENSO episodes, and classification of the ENSO phase from typhoon tracks."""
