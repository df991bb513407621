"""The arguments that several commands share, each declared once, and the objects that they select."""
