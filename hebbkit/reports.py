"""What the sweep, tables and your_images notebooks use. It is public: see docs/notebooks.md."""

from hebbkit.data.labels.sheets import write_table
from hebbkit.display import folder_report, plots, report, study_plots, sweep_plots
from hebbkit.display.images_notebook import ImagesNotebook
from hebbkit.display.labelling_widget import Labeller
from hebbkit.display.tables_notebook import TablesNotebook
from hebbkit.methods.networks import first_filters
from hebbkit.own_images.comparison import cross_validate
from hebbkit.study import claims, plan, tables, tuning

__all__ = [
    "ImagesNotebook",
    "Labeller",
    "TablesNotebook",
    "claims",
    "cross_validate",
    "first_filters",
    "folder_report",
    "plan",
    "plots",
    "report",
    "study_plots",
    "sweep_plots",
    "tables",
    "tuning",
    "write_table",
]
