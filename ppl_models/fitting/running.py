"""A whole fit, from the user's table to its record."""

from collections.abc import Callable
from typing import Any

from ppl_models.fitting.plan import Plan
from ppl_models.fitting.stages import run_stages
from ppl_models.model.assumptions import read_priors
from ppl_models.options import Options
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.saving.unfinished import Unfinished
from ppl_models.tables.dataset import load_dataset

_SMALL, _SMALL_IF_LINEAR = 150, 5000  # Target values; such a job ends before workers could start.


def run_fit(
    data: Any,
    target: Any,
    options: Options,
    checked: bool = True,
    keep_unfinished: Callable[[FitRecord], None] | None = None,
) -> FitRecord:
    """Read the table, plan its fit and carry that out. The last two arguments are those of `run_stages`."""
    read_priors(options.priors)  # A mistake in them should not wait for a long table to be read.
    progress = Progress(options.progress)
    with progress.timed("Reading"):
        dataset = load_dataset(data, target, options)
    dataset.inspection.warn()
    small = options.method == "laplace" and dataset.rows.y.size < (
        _SMALL_IF_LINEAR if options.is_linear else _SMALL
    )
    with open_workers(options.cores, options.scheduler, small) as workers:
        plan = Plan.of(dataset, options)
        if options.resume is not None:
            workers.store = Unfinished(
                options.resume, plan.rows, (options.as_saved(), plan.layout, plan.budget, checked)
            )
        return run_stages(plan, workers, progress, checked, keep_unfinished)
