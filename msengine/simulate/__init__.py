"""Cohorts with a known truth."""

from .instrument import Instrument
from .study import Study, make_study, simulate

__all__ = ["Instrument", "Study", "make_study", "simulate"]
