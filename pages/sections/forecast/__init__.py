"""The training tab of the Track forecast page, with its charts and text."""
