"""Files in: spectra, tables and sample sheets."""
