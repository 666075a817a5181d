"""A pytest plugin that puts the drop-in modules in place of the peers' own functions."""

import dcor
import refactor_rs.compat.dcor
import refactor_rs.compat.scipy
import refactor_rs.compat.sklearn
import scipy.optimize
import sklearn.isotonic

for peer, ours in (
    (scipy.optimize, refactor_rs.compat.scipy),
    (sklearn.isotonic, refactor_rs.compat.sklearn),
    (dcor, refactor_rs.compat.dcor),
):
    for name in getattr(ours, "__all__", [name for name in dir(ours) if "distance_" in name]):
        setattr(peer, name, getattr(ours, name))
