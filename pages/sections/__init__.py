"""The tabs, charts and text of the pages, in one package per page script."""
