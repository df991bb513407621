"""Reproductions of published methods, one package per paper."""
