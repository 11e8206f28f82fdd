"""Numba kernels: arrays in, arrays out, one algorithm a file.

Kernels trust their arguments. The checked interface is the `msengine` package.
"""
