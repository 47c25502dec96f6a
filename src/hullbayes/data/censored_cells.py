"""Cells such as <0.05 and BDL, which laboratories write for a value beyond a limit."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hullbayes.data.block import codes_of, matches

_LIMIT = (
    r"(l\.?o\.?[dqr]\.?|[lu]lo?[dq]|[mi]?d\.?l\.?|[lm]?rl|[lp]?ql|l[dq]|nw?g|bg|range"
    r"|(limit of )?(detection|quanti[a-z]+|reporting)( limit)?)"
)
_NOT_DETECTED = (
    r"(b\.?d\.?(l\.?)?|blo?[dq]|bql|n[./]? ?d\.?|n\.n\."
    r"|(not|non|none)[- ]*detect(ed|able)?|undetect(ed|able))"
)
_BELOW = r"([<≤＜⩽]=?|less than|below( the)?)"  # noqa: RUF001
_ABOVE = r"([>≥＞⩾]=?|(greater|more) than|above( the)?|alo?q|tntc)"  # noqa: RUF001
_OPENING = rf"(({_BELOW}|{_ABOVE}) *{_LIMIT}?|{_NOT_DETECTED}) *[(\[:=]? *({_BELOW} *{_LIMIT}?)? *"
_FIGURE = r"[-+]?[\d.,]([\d.,' ]*\d)?\.?(e[-+]?\d+)?"
#: The only digits are those of the limit. A final U is the flag for "undetected" in environmental reports.
CENSORED = rf"(?i)^({_OPENING}({_FIGURE})? *[)\]]?( *(?-i:UJ?))?|{_FIGURE} *(?-i:UJ?))$"
_AROUND_THE_FIGURE = rf"(?i)^{_OPENING}|[ )\]UJ]+$"
#: A byte that every such cell has, and no number.
SIGN_OF_A_LIMIT = re.compile(rb"[<>A-DF-Za-df-z\xe2\xef]")


def are_never_detected(distinct: pa.Array) -> bool:
    """Whether cells with no plain number among them are all limits: not bands such as <18 and >65, nor ND."""
    # Arrow compiles the pattern anew for every column, and one cell rules most of them out.
    if not (
        len(distinct) and re.match(CENSORED, distinct[0].as_py()[:60]) and matches(distinct, CENSORED).all()
    ):
        return False
    is_plainly_a_limit = not matches(distinct, r"(?i)^(n\W*[dn]|b\W*d|below|above)\W*$").all()
    return bool(is_plainly_a_limit and not np.ptp(split_limits(distinct)[0]))


def split_limits(text: pa.Array) -> tuple[NDArray[np.int8], pa.Array]:
    """Each cell's side of a limit (-1, 1, or 0 if it states none), and the cells with limits as bare figures.

    >>> sides, figures = split_limits(pa.array(["<0.05", "3", "BDL", "> 200"]))
    >>> sides.tolist(), figures.to_pylist()
    ([-1, 0, -1, 1], ['0.05', '3', None, '200'])
    """
    cells = text.dictionary_encode()
    distinct = cells.dictionary
    is_censored = matches(distinct, CENSORED)
    sides = np.where(matches(distinct, f"(?i)^{_ABOVE}"), 1, -1) * is_censored
    limits = pc.replace_substring_regex(distinct, _AROUND_THE_FIGURE, "")
    figures = pc.if_else(is_censored, pc.if_else(pc.equal(limits, ""), None, limits), distinct)
    row_sides = np.append(sides, 0).astype(np.int8)[codes_of(cells)]
    return row_sides, figures.take(cells.indices)
