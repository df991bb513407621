"""The reservoir: its storage curve, flood routing and release plan."""
