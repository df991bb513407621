"""Search for analogs (similar past storms) by dynamic time warping (DTW)."""
