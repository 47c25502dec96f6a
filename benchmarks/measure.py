"""Timing and printing, shared by the suites."""

import time

from hullbayes.results import Table


def seconds(work, clock=time.process_time):
    """The CPU time of one run."""
    start = clock()
    work()
    return clock() - start


def best_time(work, repeats=3, clock=time.process_time):
    """The least CPU time, in seconds, over several runs after one that warms the caches."""
    work()
    return min(seconds(work, clock) for _ in range(repeats))


def print_table(title, header, rows):
    """Print one table as soon as its rows are measured."""
    print(Table(title, header, list(rows)), end="\n\n", flush=True)
