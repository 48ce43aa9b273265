"""The papermill command, as users type it."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from hebbkit import load_results

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def papermill(out, **parameters):
    command = [sys.executable, "-m", "papermill", "sweep.ipynb", out]
    command += [word for name, value in parameters.items() for word in ("-p", name, str(value))]
    return subprocess.run(command, cwd=NOTEBOOKS, capture_output=True, text=True)


def outputs(path, kind):
    cells = nbformat.read(path, 4).cells
    return [
        out.data[kind] for cell in cells for out in cell.get("outputs", []) if kind in out.get("data", {})
    ]


def test_the_demo_reads_as_a_report_and_a_rerun_adds_nothing(tmp_path):
    out, parameters = tmp_path / "out.ipynb", {"regime": "3%", "runs_dir": tmp_path / "runs"}
    run = papermill(out, **parameters)
    assert run.returncode == 0, run.stderr
    assert " left: digits seed 0" in run.stderr
    results = load_results(tmp_path / "runs")
    assert len(results) == 25 and (results.protocol != "paper").all()
    assert (results[results.method == "hpca"].top1 > 45).all()
    prose, html = outputs(out, "text/markdown"), outputs(out, "text/html")
    assert "demo" in prose[0] and "-p dataset cifar10 -p regime 0.03" in prose[0]
    assert "measured now" in html[0] and "±" not in html[0]
    assert "Stored: CIFAR-10, 3%" in prose[-1] and "stored" in html[-1] and "published" in html[-1]
    assert len(outputs(out, "image/png")) == 4

    assert papermill(out, **parameters).returncode == 0
    assert load_results(tmp_path / "runs").equals(results)
    assert "reused" in (table := outputs(out, "text/html")[0]) and "measured now" not in table


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"regim": 0.03}, "Did you mean 'regime'?"), ({"regime": "nan"}, "such as 0.03 or 3%")],
)
def test_bad_input_is_named_in_the_last_lines(tmp_path, parameters, message):
    run = papermill(tmp_path / "out.ipynb", runs_dir=tmp_path / "runs", **parameters)
    assert run.returncode != 0 and message in run.stderr.strip().splitlines()[-1]
    assert not (tmp_path / "runs").exists()
