"""Ways of finding the terms of an additive score."""
