"""The rainfall-runoff model and its updating from measured inflow."""
