"""The self-organising map (SOM) of tracks and its flow characteristic curves, after Chang et al. (2020)."""
