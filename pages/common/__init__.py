"""State, widgets and exports that several pages share."""
