"""Quality control of gauge readings. `screening.screen_readings` is the entry point."""
