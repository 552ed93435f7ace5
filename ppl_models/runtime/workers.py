"""Independent tasks on local cores or on a Dask cluster."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from ppl_models.errors import InputError, require_count

_WORKER_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Importing PyMC would pass for a leak, and the worker would be restarted after every chain.
_WORKER_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e11"


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Looking for pools is slow, and only an import can bring a new one."""
    return ThreadpoolController()


def one_thread() -> Any:
    """Limit BLAS to one thread: the products are small, and results then repeat on any core count."""
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be limited.

    return _thread_pools(len(sys.modules)).limit(limits=1)


def _run[T](task: Callable[[], T]) -> T:
    with one_thread():
        return task()


def _leave_interrupts_to_parent() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Workers:
    """Runs tasks here (one core), in local processes, or through a Dask client."""

    def __init__(self, cores: int = 1, client: Any = None) -> None:
        self.client = client
        self.count = cores if client is None else max(1, sum(client.nthreads().values()))

    def _executor(self) -> Executor:
        if self.client is not None:
            return self.client.get_executor(pure=False)
        import loky

        return loky.get_reusable_executor(
            self.count, timeout=120, env=_WORKER_ENVIRONMENT, initializer=_leave_interrupts_to_parent
        )

    def as_finished[T](self, tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Yield (position, result) as tasks end. An interrupt or a failure stops the rest."""
        if self.client is None and self.count == 1:
            for position, task in enumerate(tasks):
                yield position, _run(task)
            return
        executor: Any = self._executor()
        pending = {executor.submit(_run, task): position for position, task in enumerate(tasks)}
        try:
            while pending:
                finished, _ = wait(pending, return_when=FIRST_COMPLETED)
                for future in finished:
                    yield pending.pop(future), future.result()
        finally:
            if pending and self.client is None:
                executor.shutdown(kill_workers=True)
            elif pending:
                executor.shutdown(wait=False)

    def run[T](self, tasks: Sequence[Callable[[], T]], advance: Callable[[], None] = lambda: None) -> list[T]:
        """Every task's result, in the tasks' order."""
        results = {}
        for position, result in self.as_finished(tasks):
            results[position] = result
            advance()
        return [results[position] for position in range(len(tasks))]


@contextmanager
def open_workers(cores: int | None, scheduler: Any = None, small: bool = False) -> Iterator[Workers]:
    """`scheduler` is a Dask client or address. A `small` job is done before processes could start."""
    if cores is not None:
        require_count("cores", cores, 1, 512)
    with one_thread():
        if isinstance(scheduler, str):
            with _connect(scheduler) as client:
                yield Workers(client=client)
        elif scheduler is not None:
            yield Workers(client=scheduler)
        else:
            import loky

            yield Workers(cores or (1 if small else min(loky.cpu_count(), 8)))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask: install the `distributed` package, or this one's `dask` extra."
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
