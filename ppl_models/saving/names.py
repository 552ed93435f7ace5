"""The names of a saved model's files."""

import os
from pathlib import Path

MODEL = "model.nc"


def model_file(path: str | os.PathLike[str]) -> Path:
    """Return the file itself, or the model in a folder that the `fit` command wrote."""
    return Path(path) / MODEL if os.path.isdir(path) else Path(path)


def rows_file(model: Path) -> Path:
    """Return the path of the file of rows that belongs beside a model."""
    return model.with_name(f"{model.stem}.rows{model.suffix}")
