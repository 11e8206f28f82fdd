"""The bound on false selections under complementary pairs (Meinshausen and Buhlmann 2010; Shah and Samworth 2013)."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError


@dataclass(frozen=True)
class ErrorControl:
    """Each fit picks at most `q` of `p` learners. Of those whose share of the fits reaches `cutoff`, at most
    `pfer` are expected to be false."""

    p: int
    q: int
    cutoff: float
    pfer: float
    pairs: int
    unimodal: bool


def _bound(p: int, q: int, cutoff: float, pairs: int, unimodal: bool) -> float:
    """Infinite where the theorem does not apply."""
    if not unimodal:
        return q * q / (p * (2 * cutoff - 1))
    share, step = q / p, 1 / (2 * pairs)
    if cutoff <= 0.5 + min(share**2, step + 0.75 * share**2) or cutoff < 0.5 + 2 * step - 1e-12:
        return np.inf
    if cutoff <= 0.75:
        return q * q / (p * 2 * (2 * cutoff - 1 - step))
    return q * q / p * 4 * (1 - cutoff + step) / (1 + 1 / pairs)


def error_control(
    p: int,
    q: int | None = None,
    cutoff: float | None = None,
    pfer: float | None = None,
    pairs: int = 50,
    unimodal: bool = True,
) -> ErrorControl:
    """Give two of `q`, `cutoff` and `pfer`. The result's `pfer` is the bound reached, at most the one asked for."""
    if [q, cutoff, pfer].count(None) != 1:
        raise InputError("give two of q, the cut-off and the PFER; the third follows")
    if q is not None and not 1 <= q < p:
        raise InputError(f"q must be at least 1 and under the {p} candidates, not {q}")
    if (cutoff is not None and not 0.5 < cutoff <= 1) or (pfer is not None and not pfer > 0):
        raise InputError("the cut-off must be above 0.5 and at most 1, and the PFER above 0")
    limit = np.inf if pfer is None else pfer
    if q is None:
        assert cutoff is not None
        q = max((k for k in range(1, p) if _bound(p, k, cutoff, pairs, unimodal) <= limit * (1 + 1e-9)), default=1)
    elif cutoff is None and unimodal:
        steps = [(pairs + i) / (2 * pairs) for i in range(2, pairs + 1)]
        cutoff = next((c for c in steps if _bound(p, q, c, pairs, True) < limit), 1.0)
    elif cutoff is None:
        cutoff = min((q * q / (p * limit) + 1) / 2, 1.0)
    reached = _bound(p, q, cutoff, pairs, unimodal)
    if reached == np.inf:
        raise InputError(f"with q = {q} of {p} candidates, the cut-off {cutoff:g} is too low for the unimodal bound")
    if reached > limit * (1 + 1e-9):
        raise InputError(
            f"with q = {q} of {p} candidates, the cut-off {cutoff:g} bounds false selections only by {reached:.3g}; "
            "lower q, or allow a larger PFER"
        )
    return ErrorControl(p, q, cutoff, reached, pairs, unimodal)
