"""What became of one feature's test."""

OK, TOO_FEW, CONSTANT, SEPARATING, NOT_CONVERGED, COLLINEAR = range(6)
