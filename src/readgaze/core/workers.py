"""Work spread over cores or a cluster. `joblib.parallel_config` steers it."""

import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import cache, partial
from typing import Any, Self, TypeVar, cast

from readgaze.core.errors import InputError, check_whole, import_extra
from readgaze.core.progress import track
from readgaze.core.signatures import public

Item = TypeVar("Item")
Result = TypeVar("Result")

SCHEDULER_TIMEOUT_SECONDS = 10


def _configured_jobs() -> int:
    from joblib.parallel import get_active_backend

    # joblib's own default is one job; ours is every core.
    return get_active_backend()[1] or -1


@cache
def _core_count() -> int:
    import joblib

    return joblib.cpu_count()


def on_cluster() -> bool:
    # No cluster can have been set up without joblib, which is slow to import.
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def job_count() -> int:
    """How many threads to use on this machine."""
    jobs = _configured_jobs()
    return jobs if jobs > 0 else max(_core_count() + 1 + jobs, 1)


def _on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    # joblib's threads poll for results, which costs 10 ms a call: more than many of our jobs.
    jobs = job_count()
    with ThreadPoolExecutor(jobs) as pool:
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                running.append(pool.submit(copy_context().run, function, item))
                if len(running) > 2 * jobs:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _on_workers(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    import joblib

    # In batches of one, or quick jobs with large results would pile up in a worker.
    run = joblib.Parallel(_configured_jobs(), return_as="generator", batch_size=1)
    local = not on_cluster() and job_count() > 1
    with _while_workers_live() if on_cluster() else nullcontext():
        with _children_deaf_to_ctrl_c() if local else nullcontext():
            results = run(joblib.delayed(_on_one_core)(function, item) for item in items)
        yield from results


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C is for this process to answer. Those started here inherit the block from birth."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    # Starting either of these lifts the block.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _on_one_core(function: Callable[[Item], Result], item: Item) -> Result:
    """The other workers have the other cores."""
    with workers(jobs=1):
        return function(item)


@contextmanager
def _while_workers_live() -> Iterator[None]:
    """Dask would wait for ever for new workers, so give up once it has had none for a while."""
    import distributed
    from joblib.parallel import get_active_backend

    client, over, dead = get_active_backend()[0].client, threading.Event(), threading.Event()

    def watch() -> None:
        idle = 0
        while not over.wait(1):
            with suppress(Exception):
                idle += 1
                idle *= not client.nthreads()
            if idle >= SCHEDULER_TIMEOUT_SECONDS:
                dead.set()
                client.cancel([distributed.Future(key, client) for key in list(client.futures)])

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except Exception as error:
        lost = distributed.KilledWorker, CancelledError, TimeoutError, distributed.TimeoutError
        if not (dead.is_set() or isinstance(error, lost)):
            raise
        raise InputError(
            "The cluster's workers have died, or it has none. Start some, with enough memory, and "
            "run this again."
        ) from error
    finally:
        over.set()


def parallel_stream(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    description: str | None = None,
    threads: bool = False,
    total: int | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` in order, drawing on `items` only a few at a time.

    `threads` suits work that releases the GIL (kernels, polars). It stays on this machine and may
    share memory. Otherwise the function and the items must pickle.
    """
    if isinstance(items, Sized) and (total := len(items)) <= 1:
        results: Iterable[Result] = map(function, items)
    else:
        results = (_on_threads if threads else _on_workers)(function, items)
    yield from track(results, description, total) if description else results


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    description: str | None = None,
    threads: bool = False,
) -> list[Result]:
    """All results of `parallel_stream`."""
    return list(parallel_stream(function, items, description, threads))


class SpareCores:
    """Up to `most` of this machine's other cores, which work while this process does other things.

    Their processes start on entry, since that takes a while.
    """

    def __init__(self, most: int) -> None:
        from multiprocessing import current_process

        # A worker of the user's own pool may have no children.
        self._count = min(job_count() - 1, most) if most and not current_process().daemon else 0
        self._futures: list[Future[Any]] = []

    def __enter__(self) -> Self:
        if self._count:
            # Unlike the standard library's, these workers do not run the user's script again.
            from joblib.externals.loky import ProcessPoolExecutor

            # The initializer is for Windows, where no block on Ctrl-C is inherited.
            self._pool = ProcessPoolExecutor(
                self._count,
                initializer=partial(signal.signal, signal.SIGINT, signal.SIG_IGN),
                env={"OPENBLAS_NUM_THREADS": "1"},
            )
            # Any job starts the processes.
            with _children_deaf_to_ctrl_c():
                self._pool.submit(int)
        return self

    def __exit__(self, *error: object) -> None:
        for future in self._futures:
            future.cancel()
        if self._count:
            self._pool.shutdown(wait=False)

    def start(
        self, function: Callable[[Item], Result], items: Sequence[Item], description: str
    ) -> Callable[[], list[Result]]:
        """Begin a `parallel_map`, and return a function that gives its results.

        That function never waits: it does what is left itself, from the other end. So jobs should
        be short, and harmless if done twice.
        """
        futures = [self._pool.submit(function, item) for item in items] if self._count else []
        self._futures += futures

        def result(number: int) -> Result:
            future = futures[number] if futures else None
            # A failed job is done again too, which mends a worker's death and raises any error.
            if future and not future.cancel() and future.done() and not future.exception():
                return cast(Result, future.result())
            return function(items[number])

        backwards = range(len(items))[::-1]
        return lambda: list(map(result, track(backwards, description)))[::-1]


@public()
@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, use `jobs` local cores, or the Dask cluster at `scheduler`.

    Example:
        >>> with readgaze.workers(jobs=1):
        ...     aligned = readgaze.align(study)
    """
    if jobs is not None:
        check_whole("jobs", jobs)
    with ExitStack() as stack:
        if scheduler is not None:
            distributed = import_extra("distributed", "cluster")
            try:
                client = distributed.Client(scheduler, timeout=SCHEDULER_TIMEOUT_SECONDS)
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
            stack.enter_context(client)
        if scheduler is not None or jobs is not None:
            import joblib

            backend = "loky" if scheduler is None else "dask"
            stack.enter_context(joblib.parallel_config(backend=backend, n_jobs=jobs or -1))
        yield
