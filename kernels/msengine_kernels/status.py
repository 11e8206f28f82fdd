"""What became of one feature's test."""

OK, TOO_FEW, CONSTANT, SEPARATING, NOT_CONVERGED = range(5)
