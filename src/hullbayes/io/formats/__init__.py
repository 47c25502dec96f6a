"""One reader for each format. Each gives an `OpenTable`, and knows nothing of what the cells mean.

`signatures` tells the formats apart, and `layout` finds the header for text and workbooks alike.
`delimited` is helped by `aligned` and `quotes`, and `workbook` by `sheet_parts`.
"""
