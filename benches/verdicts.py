"""The seeded simulation behind docs/verdict.md. Usage: python benches/verdicts.py [DRAWS]"""

import sys
from collections import Counter

import numpy as np
import refactor_rs as rf
from harness import heading, row


def draw(seed, n=500, p=30, abilities=1, correlation=0.0, slope=1.3, guessing=0.0, skewed=False, booklets=0, levels=2):
    """Logistic items, each on one of the abilities. 0 levels is continuous, and 0 abilities is independent items."""
    rng = np.random.default_rng(seed)
    common, own = rng.normal(size=(n, 1)), rng.normal(size=(n, max(abilities, 1)))
    theta = correlation**0.5 * common + (1 - correlation) ** 0.5 * own
    theta = (np.exp(0.7 * theta) - 1.28) / 1.02 if skewed else theta
    slopes = slope * rng.uniform(0.65, 1.35, p)
    latent = slopes * (theta[:, np.arange(p) % theta.shape[1]] * (abilities > 0) - 0.8 * rng.normal(size=p))
    latent = latent + rng.logistic(size=(n, p))
    values = np.digitize(latent, np.linspace(-3.75, 3.75, levels + 1)[1:-1]) if levels else latent
    values = np.where(rng.random((n, p)) < guessing, 1.0, values)
    if booklets:
        values[(rng.permutation(p) - rng.integers(booklets, size=(n, 1))) % booklets >= 2] = np.nan
    return values


DESIGNS = {
    "One ability": {},
    "with guessing of 0.25": {"guessing": 0.25},
    "skewed": {"skewed": True},
    "steep (slopes near 4)": {"slope": 4},
    "weak (slopes near 0.7)": {"slope": 0.7},
    "3 booklets, a third missing": {"booklets": 3},
    "5 booklets, 60% missing": {"booklets": 5},
    "five categories": {"levels": 5},
    "continuous": {"levels": 0},
    "100 × 2,000": {"n": 100, "p": 2000},
    "100 × 15": {"n": 100, "p": 15},
    "30 × 10": {"n": 30, "p": 10},
    "Independent items": {"abilities": 0},
    "independent, 100 × 2,000": {"abilities": 0, "n": 100, "p": 2000},
    "independent, 30 × 10": {"abilities": 0, "n": 30, "p": 10},
    **{
        f"{count} abilities, r = {r}{label}": {"abilities": count, "correlation": r, **options}
        for count in (2, 3)
        for r, label, options in (
            (0, "", {}),
            (0.4, "", {}),
            (0.4, ", five categories", {"levels": 5}),
            (0.4, ", 3 booklets", {"booklets": 3}),
            (0.4, ", 100 × 15", {"n": 100, "p": 15}),
            (0, ", 30 × 10", {"n": 30, "p": 10}),
            (0.4, ", 30 × 10", {"n": 30, "p": 10}),
        )
    },
}


def truth(design):
    return {0: "none", 1: "one"}.get(design.get("abilities", 1), "several")


if __name__ == "__main__":
    draws = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    heading(f"Verdicts in {draws} draws, 500 × 30 unless stated", "Truth", "Right", "Unclear", "Wrong", "Median share")
    for label, design in DESIGNS.items():
        checks = [rf.one_score(draw(seed, **design), seed=seed) for seed in range(draws)]
        counts, shares = Counter(check.verdict for check in checks), [c.share for c in checks if c.dimensions]
        right, unclear = counts[truth(design)] / draws, counts["unclear"] / draws
        share = f"{np.median(shares):.2f}" if len(shares) > draws / 2 else ""
        row(label, f"{right:.1%}", f"{unclear:.1%}", f"{abs(1 - right - unclear):.1%}", share)
