"""Calibration of the inflow model on a catchment's records."""
