"""Published risk models and panels."""
