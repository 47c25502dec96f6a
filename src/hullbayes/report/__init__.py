"""One self-contained HTML page about a labelled table."""

from hullbayes.report.page import write_report

__all__ = ["write_report"]
