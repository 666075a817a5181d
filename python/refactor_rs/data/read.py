"""Reading a wide CSV file."""

from collections.abc import Sequence
from os import PathLike

from ..core.errors import DataError
from .responses import Responses, as_responses


def read(
    path: str | PathLike[str], items: Sequence[str] | None = None, id: str | None = None, missing: Sequence[str] = ()
) -> Responses:
    """Read a CSV file with a row for each respondent. A first column of text labels the rows."""
    import pandas as pd

    try:
        frame = pd.read_csv(path, na_values=list(missing), skip_blank_lines=False)
        if id is not None or not pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
            frame = frame.set_index(id or frame.columns[0])
        return as_responses(frame if items is None else frame[list(items)])
    except (OSError, KeyError, UnicodeError, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise DataError(f"Cannot read {path}: {error}") from None
