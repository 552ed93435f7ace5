"""Independent tasks on local cores or on a Dask cluster."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from typing import Any, ClassVar, Protocol

import psutil
from threadpoolctl import ThreadpoolController

from ppl_models.errors import InputError, require_count
from ppl_models.runtime.caches import use_writable_caches

_TRIES = 3
_HEARING = 0.5  # Seconds. On Windows, a wait without a timeout ignores Ctrl-C.
_WORKER_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Importing PyMC would pass for a leak, and the worker would be restarted after every chain.
_WORKER_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e11"


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Return the controller of the loaded thread pools.

    Looking for pools is slow, and only an import can bring a new one.
    """
    return ThreadpoolController()


class _ThreadLimits:
    """The count of the threads that hold BLAS to one thread.

    The limit is the process's, so it is lifted only when the last thread that asked for it is done.
    """

    lock, users = threading.Lock(), 0
    applied: ClassVar[list[Any]] = []


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread: the products are small, and results then repeat on any core count."""
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be limited.

    with _ThreadLimits.lock:
        pools = _thread_pools(len(sys.modules))
        if any(pool.num_threads > 1 for pool in pools.lib_controllers):
            _ThreadLimits.applied.append(pools.limit(limits=1))
        _ThreadLimits.users += 1
    try:
        yield
    finally:
        with _ThreadLimits.lock:
            _ThreadLimits.users -= 1
            while _ThreadLimits.applied and not _ThreadLimits.users:
                _ThreadLimits.applied.pop().restore_original_limits()


@cache
def _loky() -> tuple[Any, Any]:
    """Return the `loky` library and its context.

    Importing it takes the start method's name from joblib's own copy.
    """
    import loky

    context = loky.backend.context.LokyContext()
    if (joblibs := sys.modules.get("joblib.externals.loky.backend.context")) is not None:
        importlib.reload(joblibs)  # It registers its start method again.
    return loky, context


def _run[T](task: Callable[[], T]) -> T:
    with one_thread():
        return task()


def _follow(parent: int) -> None:
    """Make a worker leave interrupts to its parent, and end with it, however that dies."""

    def watch() -> None:
        # On Windows a process keeps its parent's number after the parent has died.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class ResultStore(Protocol):
    """A store of finished tasks' results, by their place in the job."""

    def get(self, number: int) -> Any:
        """Return a task's result, or None if there is none."""

    def put(self, number: int, result: Any) -> None:
        """Keep a task's result."""


class Workers:
    """An executor of tasks, here on one core, in local processes, or through a Dask client."""

    def __init__(self, cores: int = 1, client: Any = None) -> None:
        self.client, self.count, self._submitted = client, cores, 0
        self.store: ResultStore | None = None

    def _executor(self) -> Executor:
        if self.client is not None:
            return self.client.get_executor(pure=False)
        loky, context = _loky()
        return loky.get_reusable_executor(
            self.count,
            context,
            timeout=120,
            env=_WORKER_ENVIRONMENT,
            initializer=_follow,
            initargs=(os.getpid(),),
        )

    def as_finished[T](self, tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Yield (position, result) as tasks end. An interrupt or a failure stops the rest."""
        first, left = self._submitted, dict(enumerate(tasks))
        self._submitted += len(tasks)
        for position in range(len(tasks)):
            if self.store is not None and (kept := self.store.get(first + position)) is not None:
                del left[position]
                yield position, kept
        for _ in range(_TRIES):
            # A killed worker breaks the whole pool. Its tasks have their seeds, so they repeat exactly.
            with suppress(BrokenExecutor), closing(self._as_computed(dict(left))) as results:
                for position, result in results:
                    del left[position]
                    if self.store is not None:
                        self.store.put(first + position, result)
                    yield position, result
                return
        raise MemoryError(f"Workers died {_TRIES} times, perhaps for lack of memory. Try fewer cores.")

    def _as_computed[T](self, tasks: dict[int, Callable[[], T]]) -> Generator[tuple[int, T]]:
        if not tasks or (self.client is None and self.count == 1):
            for position, task in tasks.items():
                yield position, _run(task)
            return
        executor: Any = self._executor()
        pending = {executor.submit(_run, task): position for position, task in tasks.items()}
        try:
            while pending:
                finished, _ = wait(pending, _HEARING, FIRST_COMPLETED)
                for future in finished:
                    yield pending.pop(future), future.result()
        finally:
            if pending and self.client is None:
                executor.shutdown(kill_workers=True)
            elif pending:
                executor.shutdown(wait=False)

    def run[T](self, tasks: Sequence[Callable[[], T]], advance: Callable[[], None] = lambda: None) -> list[T]:
        """Return every task's result, in the tasks' order."""
        results = {}
        for position, result in self.as_finished(tasks):
            results[position] = result
            advance()
        return [results[position] for position in range(len(tasks))]


def _usable_cores() -> int:
    # Inside another pool's worker the cores are taken, and a pool of our own would hold up its exit.
    return min(_loky()[0].cpu_count(), 8) if multiprocessing.parent_process() is None else 1


def on_threads[S, T](function: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """Map a function on threads, for work that spends its time in NumPy, which lets other threads run."""
    with one_thread(), ThreadPoolExecutor(_usable_cores()) as pool:
        return list(pool.map(function, items))


@contextmanager
def open_workers(cores: int | None, scheduler: Any = None, small: bool = False) -> Iterator[Workers]:
    """Provide the workers for one job.

    `scheduler` is a Dask client or address. A `small` job is done before processes could start.
    """
    if cores is not None:
        require_count("cores", cores, 1, 512)
    use_writable_caches()
    with one_thread():
        if scheduler is None:
            yield Workers(cores or (1 if small else _usable_cores()))
            return
        with _connect(scheduler) if isinstance(scheduler, str) else nullcontext(scheduler) as client:
            if not client.nthreads():
                print(
                    "The Dask scheduler has no workers. Waiting for some to join it.",
                    file=sys.stderr,
                    flush=True,
                )
            yield Workers(client=client)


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
