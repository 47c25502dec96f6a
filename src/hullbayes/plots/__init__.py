"""Pictures of results. Each function draws on the `ax` that it is given, or on a new figure."""

from hullbayes.plots.calibration import plot_calibration
from hullbayes.plots.decisions import plot_decisions
from hullbayes.plots.files import check_plot_path, save_plot
from hullbayes.plots.gaps import plot_gaps
from hullbayes.plots.ranges import plot_growth, plot_ranges
from hullbayes.plots.regret import plot_regret

__all__ = [
    "check_plot_path",
    "plot_calibration",
    "plot_decisions",
    "plot_gaps",
    "plot_growth",
    "plot_ranges",
    "plot_regret",
    "save_plot",
]
