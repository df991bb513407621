"""Chang et al. (2020): a hydrograph from the flow characteristic curves of a storm's SOM cell."""
