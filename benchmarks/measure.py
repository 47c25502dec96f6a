"""Timing and printing, shared by the suites."""

import time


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
    """Print a Markdown table, a row at a time as `rows` yields them."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
