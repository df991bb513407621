"""The input log: its entries, how they resolve, how input is added, and how it is stored."""
