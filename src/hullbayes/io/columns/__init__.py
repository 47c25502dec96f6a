"""Which of a table's columns a model learns from, for `read_labelled`.

`roles` finds the columns that the user named, and `repeats` those that hold subjects or counts. `features`
types each of the others, unless `screening` or `leaks` objects. `categories` tidies labels and text.
"""
