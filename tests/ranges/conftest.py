from pathlib import Path

import pandas as pd
import pytest

OUTSIDE_DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def outside_table():
    """Reads a table from a GPL package. Those are kept beside the repository, never in it."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the outside data with published answers are not on this machine")
    return lambda name, **options: pd.read_csv(OUTSIDE_DATA / name, **options)
