"""Files to rows, and back.

`reader` opens a file in any of the `formats` as a `table` of untyped cells, and `non_records` takes out its
totals and notes. For training, `labelled` then chooses the `columns`. For a fitted model, `matched` finds
the columns that it already has. `writer` writes a table, and every output goes through `atomic`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
