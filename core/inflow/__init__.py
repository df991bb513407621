"""The inflow model: catchment rainfall from a storm track, and reservoir inflow from rainfall."""
