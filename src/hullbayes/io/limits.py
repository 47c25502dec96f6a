"""The largest inputs that are accepted. Anything larger is refused before it is held in memory.

The limits on classes and categories belong to the classifiers.
"""

MAX_TABLE_COLUMNS = 20_000
MAX_FEATURES = 1_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_MODEL_BYTES = 2 * 2**30
MAX_MODEL_JSON_BYTES = 32 * 2**20
