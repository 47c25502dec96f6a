"""Timing and printing, shared by the suites."""

import time


def seconds(work):
    """The CPU time of one run."""
    start = time.process_time()
    work()
    return time.process_time() - start


def best_time(work, repeats=3, clock=time.process_time):
    """The least CPU time, in seconds, over several runs after one that warms the caches."""
    work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def print_table(title, header, rows):
    """Print a Markdown table, a row at a time as `rows` yields them."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
