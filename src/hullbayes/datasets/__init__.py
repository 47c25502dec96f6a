"""The example tables: Palmer penguins, released under CC0.

Collected by Kristen Gorman and the Palmer Station Long Term Ecological Research programme, and
packaged as palmerpenguins by Allison Horst, Alison Hill and Kristen Gorman (2020).
"""

from pathlib import Path


def penguins_path(raw: bool = False) -> Path:
    """The CSV file of 344 penguins.

    Parameters
    ----------
    raw
        Whether to give the 17 columns as recorded in the field, in place of the tidy eight.

    Returns
    -------
    Path
    """
    return Path(__file__).with_name("penguins-raw.csv" if raw else "penguins.csv")


def specimens_path() -> Path:
    """A CSV file of three made-up penguins to identify: a whole one, a lone bill, and one with a typo.

    Returns
    -------
    Path
    """
    return Path(__file__).with_name("specimens.csv")
