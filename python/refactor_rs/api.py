"""The public names, which `refactor_rs` serves."""

from .association.images import image
from .association.latent import LatentCorrelation, tetrachoric
from .association.names import NAMES as ASSOCIATIONS
from .association.polychoric import polychoric, polyserial
from .core.errors import ConvergenceError, DataError, OptionError, RefactorError, SizeError
from .core.threads import get_threads, set_threads
from .data.embedded import example
from .data.read import read
from .data.responses import Responses
from .factor.classical import Unidimensionality, unidimensionality
from .factor.congruence import congruence
from .factor.efa import FactorSolution, efa
from .factor.fit import adequacy
from .factor.network import ega
from .factor.omega import omega
from .factor.retention import parallel_analysis, retention
from .factor.rotation import ROTATIONS, rotate
from .recovery.api import compare, refactor, verifactor
from .recovery.distance import distance_correlation, partial_distance_correlation
from .recovery.isotonic import isotonic_regression
from .recovery.metrics import ALL as METRICS
from .recovery.results import Comparison, RefactorResult, VerifactorResult
from .recovery.share import OneScore, one_score
from .report.analysis import Report, analyze
from .scoring.sums import SumScores, sum_scores
from .studies.run import study

__all__ = [
    "ASSOCIATIONS",
    "METRICS",
    "ROTATIONS",
    "Comparison",
    "ConvergenceError",
    "DataError",
    "FactorSolution",
    "LatentCorrelation",
    "OneScore",
    "OptionError",
    "RefactorError",
    "RefactorResult",
    "Report",
    "Responses",
    "SizeError",
    "SumScores",
    "Unidimensionality",
    "VerifactorResult",
    "adequacy",
    "analyze",
    "compare",
    "congruence",
    "distance_correlation",
    "efa",
    "ega",
    "example",
    "get_threads",
    "image",
    "isotonic_regression",
    "omega",
    "one_score",
    "parallel_analysis",
    "partial_distance_correlation",
    "polychoric",
    "polyserial",
    "read",
    "refactor",
    "retention",
    "rotate",
    "set_threads",
    "study",
    "sum_scores",
    "tetrachoric",
    "unidimensionality",
    "verifactor",
]
