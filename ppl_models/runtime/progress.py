"""Progress bars, messages and stage timings, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    def __init__(self, shown: bool = False) -> None:
        self.shown = shown
        self.seconds: dict[str, float] = {}

    def say(self, message: str) -> None:
        if self.shown:
            from rich.console import Console

            Console(stderr=True).print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    @contextmanager
    def stage(self, name: str, total: float = 1) -> Iterator[Callable[..., None]]:
        """Time a stage. Yields `advance(amount=1)`."""
        started = time.perf_counter()
        try:
            if self.shown:
                with _bar(name, total) as advance:
                    yield advance
            else:
                yield lambda amount=1: None
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - started


@contextmanager
def _bar(name: str, total: float) -> Iterator[Callable[..., None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description:<20}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=2,
    ) as bars:
        task = bars.add_task(name, total=total)
        yield lambda amount=1: bars.advance(task, amount)
        bars.update(task, completed=total)
