"""The jobs of peers.py. Each takes a Setup and yields Rows; the peers' own code is in scripts/."""
