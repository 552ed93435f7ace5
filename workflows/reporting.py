"""A workflow's report: one Markdown page with its figures."""

import argparse
import io
import shutil
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import ppl_models as pp

REPORTS = Path(__file__).parents[1] / "reports"


def data_folder(purpose: str | None) -> Path:
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument(
        "data", type=Path, help="the folder that holds uci/ and classic/; see docs/benchmarks.md"
    )
    folder: Path = parser.parse_args().data
    if not (folder / "classic").is_dir():
        parser.error(f"{folder} has no classic/ folder")
    return folder


def paired(ours: Any, theirs: Any, clusters: Any) -> dict[str, float]:
    """Mean scores, their difference, and its standard error with each cluster's rows taken together."""
    lead = pd.Series(np.asarray(ours) - np.asarray(theirs))
    error = np.linalg.norm((lead - lead.mean()).groupby(np.asarray(clusters)).sum()) / len(lead)
    return {"ours": np.mean(ours), "theirs": np.mean(theirs), "difference": lead.mean(), "error": error}


def side_by_side[T](task: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Like map, with a process for each core. Tasks should fit with `cores=1`."""
    pool = loky.get_reusable_executor(
        env={
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e11",
            "PYTHONWARNINGS": "ignore",
        }
    )
    return list(pool.map(task, *arguments))


def run_parts(name: str, purpose: str | None, *parts: Callable[..., None], data: bool = False) -> None:
    """Each part fills in a page of its own, and can be run alone."""
    by_name, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser(description=purpose)
    if data:
        parser.add_argument("data", type=Path, help="the folder of published tables")
    parser.add_argument("--parts", nargs="+", default=by_name, choices=by_name)
    options = parser.parse_args()
    for part in options.parts:
        title, arguments = f"{name.capitalize()}: {part.replace('_', ' ')}", f"{'DATA ' * data}--parts {part}"
        with Report(f"{name}/{part}", title, arguments=arguments) as report:
            by_name[part](report, *[options.data] if data else [])


def panels(count: int = 1, **shared: bool) -> tuple[Figure, list]:
    figure = Figure(figsize=(1 + 3.4 * count, 3.2), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **shared)[0])


def as_expected(holds: object, claim: str) -> str:
    """The textbook's claim, or the statement that this run does not bear it out."""
    return (
        f"As expected, {claim}."
        if holds
        else f"**This run differs from the textbook**, which says that {claim}."
    )


def _cell(value: object, digits: int) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e6 else f"{value:.{digits}g}"
    return str(value)


class Report:
    """Use it in `with`. The earlier report is replaced only when this one is whole."""

    def __init__(self, name: str, title: str, folder: Path = REPORTS, arguments: str = "") -> None:
        module = name.partition("/")[0] if "--parts" in arguments else name.replace("/", ".")
        command = f"python -m workflows.{module} {arguments}".rstrip()
        self.folder, self.parts = folder / name, [f"# {title}", f"Made by `{command}`."]
        self.images: dict[str, Image.Image] = {}

    def __enter__(self) -> "Report":
        warnings.simplefilter("ignore", pp.TableWarning)
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure is None:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            for name, image in self.images.items():
                image.save(self.folder / name, optimize=True)
            (self.folder / "README.md").write_text("\n\n".join(self.parts) + "\n", encoding="utf-8")
            print(f"Wrote {self.folder}")

    def section(self, title: str) -> None:
        self.parts.append(f"## {title}")

    def say(self, *sentences: str) -> None:
        self.parts.append(" ".join(sentences))

    def table(self, frame: pd.DataFrame, digits: int = 4) -> None:
        frame = frame.reset_index() if any(frame.index.names) else frame
        cells = frame.map(lambda cell: _cell(cell, digits))
        rows = [list(map(str, frame.columns)), ["---"] * frame.shape[1], *cells.to_numpy().tolist()]
        self.parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))

    def figure(self, figure: Figure, caption: str) -> None:
        name, buffer = f"figure-{len(self.images) + 1}.png", io.BytesIO()
        figure.savefig(buffer, format="png", dpi=90)
        self.images[name] = Image.open(buffer).convert("RGB").quantize(96)
        self.parts.append(f"![{caption}]({name})\n\n*{caption}*")
