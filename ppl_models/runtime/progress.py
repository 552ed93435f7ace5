"""Progress bars, messages and stage timings, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext


class Progress:
    """What a job tells the user as it runs, and the seconds that each stage took."""

    def __init__(self, shown: bool | None = None) -> None:
        """Show progress if asked to, or by default where someone is watching: in a terminal or a notebook."""
        self.shown = (sys.stderr.isatty() or "ipykernel" in sys.modules) if shown is None else shown
        self.seconds: dict[str, float] = {}

    def say(self, message: str) -> None:
        """Show a message, if progress is shown."""
        if self.shown:
            from rich.console import Console

            Console(stderr=True, force_jupyter=False).print(
                message, markup=False, highlight=False, emoji=False, soft_wrap=True
            )

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        """Add the time that a block takes to a stage's."""
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - started

    @contextmanager
    def stage(self, name: str, total: float = 1) -> Iterator[Callable[..., None]]:
        """Time a stage, by its name up to any comma, with a bar. Yields `advance(amount=1)`."""
        with (
            self.timed(name.partition(",")[0]),
            _bar(name, total) if self.shown else nullcontext(lambda amount=1: None) as advance,
        ):
            yield advance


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
        console=Console(stderr=True, force_jupyter=False),
        redirect_stdout=False,
        refresh_per_second=2,
    ) as bars:
        task = bars.add_task(name, total=total)
        yield lambda amount=1: bars.advance(task, amount)
        bars.update(task, completed=total)
