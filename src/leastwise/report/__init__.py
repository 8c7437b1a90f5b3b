"""One self-contained HTML page about a model, or about a sweep of learning rates."""

from leastwise.report.pages import write_report, write_sweep_report

__all__ = ["write_report", "write_sweep_report"]
