"""All that needs a GPU, in one command: its tests, its timings, and then the cells that runs/ lacks.

It needs pytest and Hypothesis, but no papermill. Stop it at any time: the cells resume.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from hebbkit import load_results
from hebbkit.study import plan
from hebbkit.sweep import parameters
from hebbkit.sweep.store import Store

ROOT = Path(__file__).parents[2]
STEPS = ("tests", "timings", "cells")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data_dir", help="where the data sets are, or are downloaded to")
parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
parser.add_argument("--datasets", nargs="+", choices=plan.PAPER_DATA, default=plan.PAPER_DATA)
parser.add_argument("--seeds", default="0-4", type=parameters.seeds)
parser.add_argument("--workers", default="auto")
parser.add_argument("--runs-dir")
parser.add_argument("--device", default="cuda", help="cpu rehearses the command")
parser.add_argument("--epochs", default="20", help="of the timed pre-training; fewer, to rehearse")
options = parser.parse_args()


def succeeds(*arguments):
    search_path = os.pathsep.join(map(str, [ROOT, ROOT / "tests/support"]))
    environment = os.environ | {"PYTHONPATH": search_path, "HEBBKIT_TEST_DEVICE": options.device}
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment).returncode == 0


data_dir = Path(options.data_dir).expanduser().absolute()
if "tests" in options.steps and not succeeds("-m", "pytest", "-q", "-m", "gpu", "tests/gpu"):
    sys.exit("The GPU's results differ from the CPU's, so nothing was timed or measured.")
if "timings" in options.steps:
    where = "--device", options.device, "--data-dir", data_dir, "--epochs", options.epochs
    if not succeeds("tests/benchmarks/bench.py", "step", "cells", "pretraining", *where):
        print("A timing failed. The cells do not depend on it.")
if "cells" in options.steps:
    store = Store(options.runs_dir)
    store.check_writable(options.datasets[0])
    sections = [section for section in plan.PLAN if section.dataset in options.datasets]
    where = {
        "data_dir": data_dir,
        "runs_dir": store.root,
        "device": options.device,
        "workers": options.workers,
    }
    plan.run_missing(load_results(store.root), sections, options.seeds, **where)
    print(plan.coverage(load_results(store.root), sections, options.seeds).to_string())
