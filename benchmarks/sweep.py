"""Time and peak memory of every public function, class and command, at three sizes, beside a peer or a floor.

`python benchmarks/sweep.py [GROUP [WORD]]` runs one module of `entries/`, or only its entries that have that word.
"""

import importlib
import pkgutil
import sys
import tracemalloc
from collections import defaultdict

import entries
from measure import table, timed

REPEAT_SECONDS = 0.3  # a call is repeated for about this long, and its best time counts
MOST_REPEATS = 30


def best_time(call):
    seconds = timed(call)[1]
    repeats = min(int(REPEAT_SECONDS / seconds) + (seconds < 3 * REPEAT_SECONDS), MOST_REPEATS)
    return min(seconds, timed(call, repeats)[1]) if repeats else seconds


def peak_megabytes(call):
    """What Python and numpy allocate during the call. A command returns its own process's peak instead."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return getattr(result, "peak_bytes", peak) / 1e6


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def sweep(group, word, shortfalls):
    """The group's table. Each miss goes into `shortfalls`, as its ratio over the target and a row for printing."""
    rows = defaultdict(list)
    for size in group.SIZES:
        references = {}
        for name, call, reference in group.entries(size):
            if word not in name:
                continue
            if reference not in references:
                references[reference] = best_time(reference.call)
            seconds = best_time(call)
            ratio = seconds / references[reference]
            missed = ratio > reference.target
            if missed:
                row = name, size, duration(seconds), reference.name, ratio
                shortfalls.append((ratio / reference.target, row))
            rows[name, reference.name].append(f"{duration(seconds)}, {ratio:.2f}{' !' * missed}")
            if size == group.SIZES[-1]:
                rows[name, reference.name].append(f"{peak_megabytes(call):.0f}")
    return ([*names, *cells] for names, cells in rows.items())


def main(chosen="", word=""):
    shortfalls = []
    for name in [chosen] if chosen else [module.name for module in pkgutil.iter_modules(entries.__path__)]:
        group = importlib.import_module(f"entries.{name}")
        header = "entry", "beside", *map(str, group.SIZES), "peak MB"
        table(group.__doc__.splitlines()[0].rstrip("."), header, sweep(group, word, shortfalls))
    worst = sorted(shortfalls, key=lambda shortfall: -shortfall[0])[:10]
    table("Farthest from their targets", ("entry", "input", "time", "beside", "ratio"), (row for _, row in worst))


if __name__ == "__main__":
    main(*sys.argv[1:])
