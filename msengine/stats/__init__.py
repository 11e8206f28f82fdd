"""Screens, multiple testing, discrimination and reproducibility."""
