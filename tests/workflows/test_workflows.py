import ast
from functools import partial

import jupytext
import nbclient
import pytest

import ppl_models as pp
from tests.samples import ROOT
from workflows import curve_fitting, occam
from workflows.benchmarks import against_catboost


# The other notebook is run, and its posterior checked, by the test of pp.network.
@pytest.mark.parametrize("name", ["table_to_report", "is_my_fit_to_be_trusted", "design_a_concrete_mix"])
@pytest.mark.slow
def test_notebook_runs_and_draws(name, tmp_path):
    notebook = jupytext.read(ROOT / f"workflows/notebooks/{name}.py")
    nbclient.NotebookClient(
        notebook, kernel_name="python3", timeout=600, resources={"metadata": {"path": tmp_path}}
    ).execute()
    assert any(
        "image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    )


@pytest.mark.parametrize(
    "workflow", [partial(curve_fitting.main, tables=7), occam.main], ids=["curve_fitting", "occam"]
)
@pytest.mark.slow
def test_exact_workflows_bear_out_the_textbook(workflow, tmp_path):
    workflow(tmp_path)
    (page,) = tmp_path.glob("*/README.md")
    assert "As expected" in page.read_text()
    assert "differs from the textbook" not in page.read_text()


def test_everyday_benchmark_times_catboost_again_when_resumed_on_another_cpu():
    runs = [
        {"table": "ames", "method": "catboost", "cpu": "another"},
        {"table": "ames", "method": "nuts", "cpu": "another"},
        {"table": "churn", "method": "catboost", "cpu": against_catboost.CPU},
    ]
    assert against_catboost.finished(runs) == {("ames", "nuts"), ("churn", "catboost")}


def test_workflows_use_the_public_interface_alone():
    for path in (ROOT / "workflows").rglob("*.py"):
        if path.stem in (
            "gradient",
            "simulation_calibration",
            "verdicts",
            "reading",
            "manual",
        ):  # They measure inner parts, or read thresholds.
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            assert not (isinstance(node, ast.ImportFrom) and node.module.startswith("ppl_models")), path
            if isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_") or node.attr.endswith("__"), path
                assert ast.unparse(node.value) != "pp" or node.attr in pp.__all__, path
