"""Many independent tasks, on local processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from .errors import OptionError
from .extras import require
from .options import whole
from .threads import MOST_THREADS, get_threads

_Task = TypeVar("_Task")
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Failure:
    """Stands for the result of a task that raised, or that killed its process."""

    message: str


_KILLED = Failure("The worker process died, perhaps for lack of memory.")


def _attempt(
    function: Callable[[Any, int | None], Any], number: int, task: Any, threads: int | None
) -> tuple[int, Any]:
    try:
        return number, function(task, threads)
    except Exception as error:
        return number, Failure(f"{type(error).__name__}: {error}")


def as_finished(
    function: Callable[[_Task, int | None], _Value], tasks: Sequence[_Task], workers: int | None, client: Any
) -> Iterator[tuple[int, _Value | Failure]]:
    """Yields each task's position and result as it ends. `function` takes the task and its threads."""
    count = get_threads() if workers is None else whole("workers", workers, 1, MOST_THREADS)
    if client is not None:
        return _on_dask(function, tasks, client)
    # A few tasks are done sooner with all the threads on each than by starting processes.
    if count == 1 or (workers is None and len(tasks) < 8 * count):
        return (_attempt(function, number, task, None) for number, task in enumerate(tasks))
    return _on_processes(function, tasks, count)


def _on_processes(function: Callable[..., Any], tasks: Sequence[Any], workers: int) -> Iterator[tuple[int, Any]]:
    from joblib import Parallel, delayed

    waiting, threads = dict(enumerate(tasks)), max(get_threads() // workers, 1)

    def run(numbers: list[int]) -> Iterator[tuple[int, Any]]:
        calls = (delayed(_attempt)(function, number, tasks[number], threads) for number in numbers)
        for number, value in Parallel(workers, return_as="generator_unordered", batch_size=1)(calls):
            del waiting[number]
            yield number, value

    while waiting:
        try:
            yield from run(list(waiting))
        except BrokenExecutor:
            # One of the tasks under way killed its process. Running each alone finds which.
            for number in list(waiting)[: 2 * workers]:
                try:
                    yield from run([number])
                except BrokenExecutor:
                    del waiting[number]
                    yield number, _KILLED


def _on_dask(function: Callable[..., Any], tasks: Sequence[Any], client: Any) -> Iterator[tuple[int, Any]]:
    distributed = require("distributed", "dask", "Running on a cluster")
    with ExitStack() as stack:
        if not hasattr(client, "submit"):
            try:
                client = stack.enter_context(distributed.Client(client, timeout=10))
            except (OSError, ValueError, TypeError) as error:
                raise OptionError(f"No Dask scheduler answers at {client}: {error}. Check the address.") from None
        # The scheduler gives a dead worker's tasks to others, and fails one that keeps killing them.
        futures = {client.submit(_attempt, function, at, task, 1, pure=False): at for at, task in enumerate(tasks)}
        stack.callback(client.cancel, list(futures))
        for future in distributed.as_completed(futures):
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield futures[future], _KILLED
