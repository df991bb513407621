"""The watch of a live typhoon: its feeds, its issued forecasts and their review."""
