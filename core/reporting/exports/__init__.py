"""Export formats: the HTML briefing, Excel, CSV and GeoJSON."""
