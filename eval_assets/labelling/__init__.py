"""The blinded round trip of human labels: draw a sample, send it out, take the answers back."""

from eval_assets.labelling.delivery import Delivery, import_labels
from eval_assets.labelling.exporting import Exported, ExportOptions, export_labels
from eval_assets.labelling.status import Progress, progress

__all__ = ["Delivery", "ExportOptions", "Exported", "Progress", "export_labels", "import_labels", "progress"]
