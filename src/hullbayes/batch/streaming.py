"""Predicting a table of any length, a few blocks at a time."""

import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow.compute as pc

from hullbayes._support.compiled import thread_count
from hullbayes._support.progress import with_progress
from hullbayes.batch.answers import Answers
from hullbayes.data.block import Block
from hullbayes.data.rows import Rows
from hullbayes.io.atomic import AnyPath
from hullbayes.io.matched import MatchedTable
from hullbayes.io.writer import open_writer

Step = TypeVar("Step")
Result = TypeVar("Result")

# One thread reads for all, and each block in flight takes memory.
_MOST_THREADS = 4
_MOST_ANSWERS_PER_BLOCK = 120_000
_LEAST_EVIDENCE = np.log(1.1)


@dataclass
class Tally:
    """How many rows were called each class, and how many were otherwise notable."""

    calls: Counter[Any] = field(default_factory=Counter)
    with_gaps: int = 0
    unmeasured: int = 0
    censored: int = 0
    swayed_by_gaps: int = 0
    largest_gap_evidence: float = 0.0
    verdicts: Counter[str] = field(default_factory=Counter)


def write_predictions(matched: MatchedTable, answers: Answers, output: AnyPath) -> Tally:
    """Write the table's records with the answers beside them."""
    table, tally = matched.table, Tally()
    added_names = answers.schema(beside=table.names).names
    header, verdict = [*table.header, *added_names], added_names.index(f"{answers.prefix}verdict")
    n_columns, n_classes = len(answers.names), len(answers.rule.classes)
    shares_terminal = str(output) == "-" and sys.stdout.isatty()
    blocks = table.blocks if shares_terminal else with_progress(table.blocks, "Predicting", table.n_blocks)

    def typed_blocks() -> Iterator[tuple[Block, Rows]]:
        for block, rows in matched.encoded(blocks):
            n_gaps = ~rows.measured @ np.ones(n_columns)
            tally.with_gaps += int((n_gaps > 0).sum())
            tally.unmeasured += int((n_gaps == n_columns).sum())
            tally.censored += int(rows.censoring.sides.any(axis=1).sum()) if rows.censoring else 0
            n_rows = _MOST_ANSWERS_PER_BLOCK // (n_classes + 1)
            for start in range(0, max(len(block), 1), n_rows):
                yield block.part(start, n_rows), rows[start : start + n_rows]

    with open_writer(output, header) as writer:

        def answer(typed: tuple[Block, Rows]) -> tuple[list[Any], Any]:
            block, rows = typed
            added = answers.columns(rows)
            return added, writer.prepare([*block.columns, *added])

        for added, prepared in _map_in_order(answer, typed_blocks()):
            writer.write(prepared)
            for counter, column in (tally.calls, added[0]), (tally.verdicts, added[verdict]):
                found, counts = pc.value_counts(column).flatten()
                counter.update(dict(zip(found.to_pylist(), counts.to_pylist(), strict=True)))
            if answers.explained:
                evidence = np.abs(added[-1].to_numpy())
                tally.swayed_by_gaps += int((evidence > _LEAST_EVIDENCE).sum())
                tally.largest_gap_evidence = evidence.max(initial=tally.largest_gap_evidence)
    return tally


def _map_in_order(work: Callable[[Step], Result], steps: Iterable[Step]) -> Iterator[Result]:
    """Like `map` on several threads, but taking no more steps than they can work on."""
    n_threads = min(thread_count(), _MOST_THREADS)
    if n_threads == 1:
        yield from map(work, steps)
        return
    pool = ThreadPoolExecutor(n_threads)
    running: deque[Future[Result]] = deque()
    try:
        for step in steps:
            running.append(pool.submit(work, step))
            if len(running) > n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C should not wait for blocks in flight.
