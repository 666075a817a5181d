"""Factor analysis against psych and factor_analyzer."""

from functools import partial

import numpy as np
import refactor_rs as rf
from harness import heading, in_r, timed, versus


def peers_uniquenesses(values, count):
    from factor_analyzer import factor_analyzer as peer
    from sklearn.utils import check_array

    # It passes a keyword that scikit-learn has since renamed.
    peer.check_array = lambda x, force_all_finite, **options: check_array(
        x, ensure_all_finite=force_all_finite, **options
    )
    fitted = peer.FactorAnalyzer(count, "oblimin").fit(values)
    return 1 - (fitted.loadings_ * fitted.structure_).sum(axis=1)


def factors():
    heading("Factor analysis")
    bfi = rf.example("bfi").values
    loadings = np.eye(10)[np.arange(200) % 10] * np.random.default_rng(0).uniform(0.4, 0.8, (200, 1))
    tables = {
        "bfi, 5 factors": (bfi[~np.isnan(bfi).any(axis=1)], 5),
        "5,000 × 200, 10 factors": (rf.simulate.factor(loadings, 5000, phi=0.3).values.round(4), 10),
    }
    for name, (values, count) in tables.items():
        ours = timed(lambda values=values, count=count: rf.efa(values, count).uniquenesses)
        versus(f"Minres and oblimin, {name}", "psych", in_r("efa", values, count, "factors.R"), ours, 5, 1e-3)
        theirs = timed(partial(peers_uniquenesses, values, count))
        versus(f"Minres and oblimin, {name}", "factor_analyzer", theirs, ours, 5, 1e-3)
        ours = timed(lambda values=values: rf.parallel_analysis(values, draws=20).components)
        versus(f"Parallel analysis, 20 draws, {name}", "psych", in_r("parallel", values, 20, "factors.R"), ours, 20)
