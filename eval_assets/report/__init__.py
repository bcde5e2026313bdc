"""What readers get: the release report, or the page that says why there is none."""

from eval_assets.report.history import withdraw
from eval_assets.report.publish import REPORT, report_node, withhold, withhold_unreadable

__all__ = ["REPORT", "report_node", "withdraw", "withhold", "withhold_unreadable"]
