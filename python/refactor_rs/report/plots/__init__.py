"""The plots. Each takes a result, draws on the matplotlib axes given or on new ones, and returns them."""

from .factors import loadings, scree
from .factors import loadings_size as loadings_size
from .models import diagram_size as diagram_size
from .models import path_diagram, residuals
from .selection import retention
from .selection import retention_size as retention_size
from .verdict import associations, calibration, gain, leaderboard, reconstruction

__all__ = [
    "associations",
    "calibration",
    "gain",
    "leaderboard",
    "loadings",
    "path_diagram",
    "reconstruction",
    "residuals",
    "retention",
    "scree",
]
