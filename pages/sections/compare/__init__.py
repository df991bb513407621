"""Storm selection, charts and text of the Compare storms page."""
