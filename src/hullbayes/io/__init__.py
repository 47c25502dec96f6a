"""Tables in and out, and the model file."""

from typing import TYPE_CHECKING

from hullbayes.lazy import lazy_exports

if TYPE_CHECKING:
    from hullbayes.io.labelled import LabelledData, Selection, read_labelled
    from hullbayes.io.model_file import load, save
    from hullbayes.io.table import Conventions

__all__ = ["Conventions", "LabelledData", "Selection", "load", "read_labelled", "save"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Conventions": "table",
        "LabelledData": "labelled",
        "Selection": "labelled",
        "load": "model_file",
        "read_labelled": "labelled",
        "save": "model_file",
    },
)
