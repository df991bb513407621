"""Exports of the Briefing and exports page."""
