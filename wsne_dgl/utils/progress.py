"""The stages of a fit: timed always, and shown as a progress bar on request."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

SHOW_PROGRESS = "WSNE_PROGRESS"  # set in the environment, it draws the bars even where there is no terminal


class Progress:
    """The seconds that each stage took, and a bar for the current one if `show` is set."""

    def __init__(self, show: bool = False) -> None:
        self.show = show
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[int], object]]:
        """Yields a function to call with the number of steps done."""
        start = time.perf_counter()
        layout = None if steps else "{desc}…"
        # With `disable=None` the bar stays out of log files.
        disable = False if os.environ.get(SHOW_PROGRESS) else None
        if not self.show:
            disable = True
        with tqdm(desc=name, total=steps, leave=False, bar_format=layout, disable=disable) as bar:
            yield lambda done: bar.update(done - bar.n)
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)
