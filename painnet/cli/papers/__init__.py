"""Repeating a paper's table, from its experiment presets."""
