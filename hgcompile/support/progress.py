"""Long work reports its progress, which is shown only if a caller such as the command listens."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

# A listener is told what is being done, how many items are finished, and how many there are.
Listener = Callable[[str, int, int | None], None]
listener: ContextVar[Listener] = ContextVar("listener", default=lambda *_: None)


def announce(activity: str) -> None:
    """Names a step that has no items to count."""
    listener.get()(activity, 0, None)


def track(items: Iterable[Item], activity: str, total: int | None = None) -> Iterator[Item]:
    if isinstance(items, Sized):
        total = len(items)
    report = listener.get()
    report(activity, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        report(activity, done, total)
