"""The report's plots, as functions that take and return matplotlib axes."""

from .report.plots import associations, calibration, gain, leaderboard, reconstruction

__all__ = ["associations", "calibration", "gain", "leaderboard", "reconstruction"]
