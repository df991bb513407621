"""Lixia et al. (2025): LSTMs trained on the nearest analogs, and the study of the analog count."""
