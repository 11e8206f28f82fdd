"""Resampling, and honest estimates of accuracy."""
