"""Progress bars and status messages on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
ProgressCallback = Callable[[int], None]  # receives the amount of work done since the previous call


@dataclass(frozen=True)
class Progress:
    """Prints nothing unless `is_visible`. Progress bars appear only on a terminal, so that logs stay readable."""

    is_visible: bool = False

    def log_message(self, message: str) -> None:
        if self.is_visible:
            print(message, file=sys.stderr)

    @contextmanager
    def open_progress_bar(self, description: str, total: int) -> Iterator[ProgressCallback]:
        if not (self.is_visible and sys.stderr.isatty()):
            yield lambda _: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress as RichProgress

        with RichProgress(console=Console(stderr=True), transient=True) as display:
            task_id = display.add_task(escape(description), total=total)
            yield lambda amount: display.advance(task_id, amount)

    def track_items(self, description: str, items: Sequence[Item]) -> Iterator[Item]:
        """Yield `items`, and advance a progress bar after each one."""
        with self.open_progress_bar(description, len(items)) as advance:
            for item in items:
                yield item
                advance(1)
