"""What the lessons use besides `hebbkit` and `hebbkit.rules`. It is public: see docs/notebooks.md."""

from hebbkit.data.datasets import Examples
from hebbkit.data.photos import crops, photos
from hebbkit.display import plots, study_plots
from hebbkit.display.exercises import Exercise, numbers
from hebbkit.display.widgets import Explorer, keep_sliders_smooth
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.network import HebbPlus
from hebbkit.methods.hebb_plus.subspaces import principal, whitening
from hebbkit.methods.hpca import statistics_only
from hebbkit.methods.paper import fit_standardisation
from hebbkit.methods.ridge import fit as fit_ridge
from hebbkit.methods.settings import Settings
from hebbkit.methods.stdp import SpikingNetwork, spike_times, stdp
from hebbkit.methods.supervised import accuracy, supervise
from hebbkit.methods.training import Trainer
from hebbkit.nn.heads import NetworkWithHead, flat, head
from hebbkit.nn.vae import VAE
from hebbkit.study import tables
from hebbkit.sweep.store import load_attacks

__all__ = [
    "VAE",
    "Design",
    "Examples",
    "Exercise",
    "Explorer",
    "HebbPlus",
    "NetworkWithHead",
    "Settings",
    "SpikingNetwork",
    "Trainer",
    "accuracy",
    "crops",
    "fit_ridge",
    "fit_standardisation",
    "flat",
    "head",
    "keep_sliders_smooth",
    "load_attacks",
    "numbers",
    "photos",
    "plots",
    "principal",
    "spike_times",
    "statistics_only",
    "stdp",
    "study_plots",
    "supervise",
    "tables",
    "whitening",
]
