"""All Python benchmarks, as Markdown tables. Name sections to run only those: `python benches/run.py kernels`."""

import json
import subprocess
import sys
from functools import partial

import dcor
import numpy as np
import refactor_rs as rf
import scipy.optimize
import sklearn.isotonic
from data import halves, responses
from factors import factors
from harness import duration, heading, in_r, row, timed, versus
from refactor_rs import reference
from refactor_rs.compat import dcor as our_dcor
from refactor_rs.compat import scipy as our_scipy
from refactor_rs.compat import sklearn as our_sklearn
from selection import selection

from item_response import coverage, item_response
from structural import structural

PROTOCOL = ("quadrant", "phi", "tetrachoric")


def ours(values, associations=PROTOCOL, **options):
    found = rf.compare(values, associations, folds=halves(values), **options)
    return [[*found.refactor[name].metrics.values(), *found.verifactor[name].metrics.values()] for name in associations]


def dense(values, associations=PROTOCOL):
    found = reference.compare(values, associations, halves(values))
    return [[*first.metrics.values(), *second.metrics.values()] for first, second in found.values()]


def against_reference(label, values, target, associations=PROTOCOL):
    theirs = timed(partial(dense, values, associations))
    versus(label, "reference", theirs, timed(partial(ours, values, associations)), target, 1e-5)


def protocol():
    heading("The protocol")
    against_reference("5,000 × 50", responses(5000, 50), 30)
    against_reference("100 × 5,000", responses(100, 5000), 30)
    against_reference("5,000 × 50, 10% missing", responses(5000, 50, 0.1), 15)
    small = responses(200, 36)
    against_reference("200 × 36", small, 6)
    folds = dict(zip(("rows", "columns"), (labels.tolist() for labels in halves(small)), strict=True))
    # psych's loadings and tetrachorics stop at about 1e-4.
    versus("200 × 36", "R", in_r("protocol", small, folds), timed(partial(ours, small, zero_cell="add")), 4000, 1e-3)


def shapes():
    heading("Other shapes")
    for p in (20, 65, 200, 1000):
        against_reference(f"5,000 × {p:,}", responses(5000, p), 30)
    against_reference("5,000 × 60, 6 booklets", responses(5000, 60, booklets=6), 15)


def associations():
    heading("Each association alone, 5,000 × 50")
    for name in rf.ASSOCIATIONS[:17]:
        against_reference(name, responses(5000, 50), 30, (name,))


def kernels():
    heading("Kernels")
    rng = np.random.default_rng(0)

    def pair(work, peer, theirs, mine, target, tolerance=1e-6):
        versus(work, peer, timed(theirs, 0.5), timed(mine, 0.5), target, tolerance)

    def tetrachoric(values):
        return rf.tetrachoric(values).correlation

    wide, usual = responses(5000, 500), responses(1000, 50)
    pair("Tetrachoric, 5,000 × 500", "reference", partial(reference.tetrachoric, wide), partial(tetrachoric, wide), 10)
    versus(
        "Tetrachoric, 1,000 × 50", "psych", in_r("tetrachoric", usual), timed(partial(tetrachoric, usual)), 500, 2e-4
    )
    for size, table, target in (("5,000 × 500", wide, 4), ("20 × 5", responses(20, 5), 1)):
        theirs = partial(np.corrcoef, table, rowvar=False)
        pair(f"Phi from uint8, {size}", "numpy.corrcoef", theirs, partial(rf.image, table, "phi"), target)
    for size, n, targets in (("10⁶", 10**6, (2, 8, 5)), ("100", 100, (1, 1, 1))):
        x = rng.normal(size=n)
        y = x + rng.normal(size=n)
        ordered = y[x.argsort()]
        theirs = partial(lambda y: scipy.optimize.isotonic_regression(y).x, ordered)
        pair(f"Isotonic, {size} sorted", "SciPy", theirs, partial(rf.isotonic_regression, ordered), targets[0])
        theirs = partial(sklearn.isotonic.IsotonicRegression().fit_transform, x, y)
        pair(f"Isotonic, {size} with x", "scikit-learn", theirs, partial(rf.isotonic_regression, y, x), targets[1])
        dcor.u_distance_correlation_sqr(x[:100], y[:100])  # compiles it
        theirs, mine = partial(dcor.u_distance_correlation_sqr, x, y), partial(rf.distance_correlation, x, y, True)
        pair(f"Distance correlation, {size} × 1", "dcor", theirs, mine, targets[2])
    bfi = rf.example("bfi").values
    mine = timed(lambda: rf.polychoric(bfi).correlation)
    versus("Polychoric, bfi", "lavaan's lavCor", in_r("polychoric", bfi), mine, 20, 1e-5)
    x = rng.normal(size=(5000, 20))
    y = x**2 + rng.normal(size=x.shape)
    theirs, mine = partial(dcor.u_distance_correlation_sqr, x, y), partial(rf.distance_correlation, x, y, True)
    pair("Distance correlation, 5,000 × 20", "dcor", theirs, mine, 20)


def drop_ins():
    heading("Drop-in modules")
    rng = np.random.default_rng(0)
    for size, n in (("100", 100), ("10⁶", 10**6)):
        x = rng.normal(size=n)
        y, table = x + rng.normal(size=n), rng.normal(size=(2, min(n, 2000), 5))
        calls = {
            f"`isotonic_regression`, {size}": (
                "SciPy",
                scipy.optimize,
                our_scipy,
                lambda m, y=y: m.isotonic_regression(y).x,
            ),
            f"`IsotonicRegression`, fit and predict, {size}": (
                *("scikit-learn", sklearn.isotonic, our_sklearn),
                lambda m, x=x, y=y: m.IsotonicRegression().fit(x, y).predict(x),
            ),
            f"`distance_correlation`, exponent 0.5, {len(table[0]):,} × 5": (
                *("dcor", dcor, our_dcor),
                lambda m, table=table: m.distance_correlation(*table, exponent=0.5),
            ),
        }
        for work, (peer, theirs, mine, call) in calls.items():
            versus(work, peer, timed(partial(call, theirs), 0.5), timed(partial(call, mine), 0.5), 1 if n == 100 else 2)


def in_a_fresh_process(statement, n, p, missing=0):
    """The seconds that `statement` takes on `values`, and the process's peak memory in MB."""
    script = f"""
import json, time, refactor_rs as rf
from data import responses
values = responses({n}, {p}, {missing})
start = time.perf_counter()
{statement}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.perf_counter() - start, int(peak.split()[1]) / 1000]))"""
    return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=sys.path[0]))


def scale():
    heading("Scale", "Work", "Time", "Peak memory")
    row("Reference, 5,000 × 50", duration(timed(partial(dense, responses(5000, 50))).seconds), "")
    sizes = [(100_000, 50, 0), (1_000_000, 50, 0), (100, 50_000, 0), (100_000, 50, 0.1)]
    jobs = [("Protocol", "rf.compare(values, repeats=1)", *size) for size in sizes]
    jobs.append(("Protocol, exact", "rf.compare(values, repeats=1, exact=True)", 100_000, 50, 0))
    jobs.append(("Classical indices, phi", "rf.unidimensionality(values)", 100, 50_000, 0))
    for label, statement, n, p, missing in jobs:
        seconds, peak = in_a_fresh_process(statement, n, p, missing)
        row(f"{label}, {n:,} × {p:,}" + ", 10% missing" * bool(missing), duration(seconds), f"{peak:,.0f} MB")


def sampling():
    heading("Sampled against exact", "Data", "Largest difference over all metrics", "Target")
    for n, p, missing, seed in ((60_000, 50, 0, 1), (60_000, 30, 0, 2), (60_000, 50, 0.1, 3), (100, 60_000, 0, 4)):
        values = responses(n, p, missing, seed=seed)
        gap = np.abs(np.subtract(ours(values), ours(values, exact=True))).max()
        row(
            f"{n:,} × {p:,}" + ", 10% missing" * bool(missing),
            f"{gap:.4f}",
            "0.003" + " **missed**" * bool(gap > 0.003),
        )


def analysis():
    heading("`analyze`", "Data", "Whole call", "Of which the verdict")
    tables = {name: rf.example(name) for name in ("lsat7", "ability", "bfi")}
    tables |= {f"{n:,} × {p:,}": responses(n, p) for n, p in ((500, 30), (134, 500), (100, 10_000), (200_000, 40))}
    tables["2,000 × 60, 6 booklets"] = responses(2000, 60, booklets=6)
    for name, table in tables.items():
        row(name, *(duration(timed(partial(call, table)).seconds) for call in (rf.analyze, rf.one_score)))


def start_up():
    heading("Start-up", "Statement", "Time")
    for statement in ("import numpy", "import refactor_rs", "import refactor_rs as rf; rf.refactor"):
        row(f"`{statement}`", duration(timed(partial(subprocess.run, [sys.executable, "-c", statement])).seconds))


SECTIONS = {
    section.__name__: section
    for section in (
        protocol,
        shapes,
        associations,
        kernels,
        drop_ins,
        factors,
        structural,
        selection,
        item_response,
        coverage,
        scale,
        sampling,
        analysis,
        start_up,
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
