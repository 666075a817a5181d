"""`analyze`: the associations side by side, with the baselines and the classical indices."""

from ..core import text
from ..core.errors import counted
from ..core.results import Result, result
from ..core.threads import runner
from ..core.types import Data, Seed
from ..data.packed import pack
from ..factor.classical import Unidimensionality, unidimensionality
from ..recovery.api import compare
from ..recovery.results import Comparison, metric_table

_SHOWN = ("u", "tau", "rho_c", "ecv", "alpha", "omega_total", "cfi", "rmsea")


@result
class Report(Result):
    n: int
    p: int
    comparison: Comparison
    classical: dict[str, Unidimensionality]

    def summary(self) -> str:
        indices = {name: {index: one.indices[index] for index in _SHOWN} for name, one in self.classical.items()}
        notes = [
            *self.comparison.notes,
            *(note for one in self.classical.values() for note in (*one.notes, *one.reasons())),
        ]
        size = f"{counted(self.n, 'respondent')} × {counted(self.p, 'item')}"
        body = f"{size}\n\n{self.comparison.tables()}\n\nClassical indices\n{metric_table(indices)}\n"
        return text.with_notes(body, dict.fromkeys(notes))


def analyze(data: Data, *, seed: Seed = 0, threads: int | None = None) -> Report:
    """Refactor, Verifactor and the classical indices for the associations that fit the data."""
    packed = pack(data, runner(threads)).observed()
    comparison = compare(packed, seed=seed, threads=threads)
    classical = {name: unidimensionality(packed, name, threads=threads) for name in comparison.refactor}
    return Report(*packed.table.shape, comparison, classical)
