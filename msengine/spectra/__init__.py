"""From raw spectra to features: learning a Recipe, and applying it."""
