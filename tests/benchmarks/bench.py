"""Time hebbkit beside plain PyTorch. Each section runs in a fresh process, which gives its peak memory."""

import argparse
import resource
import subprocess
import sys
from contextlib import nullcontext

import bench_cells
import bench_interfaces
import bench_spikes
import bench_training
import torch

from hebbkit.base import machine
from hebbkit.data.datasets import DATA_DIR

QUICK = bench_training.SECTIONS | bench_cells.SECTIONS | bench_interfaces.SECTIONS
SECTIONS = QUICK | bench_interfaces.LONG_SECTIONS | bench_spikes.LONG_SECTIONS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default {', '.join(QUICK)}")
parser.add_argument("--device", default="cpu", type=machine.find_device)
parser.add_argument("--data-dir", default=DATA_DIR, help="where CIFAR-10 is, for the sections that need it")
parser.add_argument("--epochs", default=20, type=int, help="fewer, to rehearse those sections")
parser.add_argument("--child", help=argparse.SUPPRESS)

if __name__ == "__main__":
    options = parser.parse_args()
    if strangers := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {strangers.pop()}; choose from {', '.join(SECTIONS)}")
    if options.child:
        torch.manual_seed(0)
        on_gpu = options.device.type == "cuda"
        with machine.prepared(options.device) if on_gpu else nullcontext():  # TF32 for the baselines too
            SECTIONS[options.child](options)
        peak = max(
            resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        print(f"peak memory {peak / (2**30 if sys.platform == 'darwin' else 2**20):.1f} GiB")
    else:
        print(machine.provenance(options.device))
        for name in options.sections or QUICK:
            print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
            subprocess.run([sys.executable, "-u", *sys.argv, "--child", name], check=True)
