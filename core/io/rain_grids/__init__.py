"""CWA's official rain forecast: its grids (dataset F-C0041), and their mean over a catchment."""
