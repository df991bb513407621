"""Export of a chart as a print-quality PNG, SVG or PDF file."""
