"""Times several functions side by side."""

import math
import time
from collections.abc import Callable


def best_times(rounds: int, runs: list[Callable[[], object]]) -> list[float]:
    """Processor time in ms. The runs take turns, so that all meet the same noise."""
    best = [math.inf] * len(runs)
    for _ in range(rounds):
        for index, run in enumerate(runs):
            start = time.process_time()
            run()
            best[index] = min(best[index], 1000 * (time.process_time() - start))
    return best
