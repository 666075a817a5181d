"""`anova`, for every family of models that has difference tests."""

from ..core.errors import OptionError
from ..core.nested import ModelComparison
from ..structural.comparison import compared
from ..structural.solution import ModelFit


def anova(*fits: ModelFit, **named: ModelFit) -> ModelComparison:
    """Test nested models of the same data against each other. A scaled statistic gets a scaled difference test."""
    models = {f"model {at}": fit for at, fit in enumerate(fits, 1)} | named
    if len(models) < 2 or not all(isinstance(fit, ModelFit) for fit in models.values()):
        raise OptionError("Give two or more results of rf.cfa, rf.sem or rf.growth.")
    return compared(models)
