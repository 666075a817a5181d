"""Type aliases."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Labels: TypeAlias = Sequence[Any]
#: An array, nested lists, a pandas or Polars frame, or `Responses`.
Data: TypeAlias = Any
Seed: TypeAlias = "int | np.random.Generator | None"
