"""The one loop over a batch: in order, in one process or many, and on past a bad line."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import count, tee
from typing import Protocol, TypeVar

from hgcompile.artifact.file import Artifact
from hgcompile.artifact.workers import map_in_order
from hgcompile.errors import BadLineError, HgcompileError, InputError, LimitError
from hgcompile.support.progress import track


class Compiled(Protocol):
    """A network, which a worker makes again from its artifact."""

    artifact: Artifact

    def __init__(self, artifact: Artifact) -> None: ...


Net = TypeVar("Net", bound=Compiled)
Item = TypeVar("Item")
Result = TypeVar("Result")

# These errors are the fault of one item, so the others can still be answered.
_BAD_LINES = (BadLineError, InputError, LimitError)


def run_batch(
    job: Callable[[Net, Item], Result],
    net: Net,
    items: Iterable[Item],
    jobs: int | None,
    activity: str,
    chunk_size: int = 100,
) -> Iterator[tuple[Item, Result | HgcompileError]]:
    """Give each item with the job's result, or with the error if that item cannot be used.

    Any other error is raised in its turn. `activity` names the work on a progress line.
    """
    total = len(items) if isinstance(items, Sized) else None
    sent, kept = tee(items)
    outcomes = map_in_order(partial(_attempt, job, type(net)), net.artifact, sent, jobs, chunk_size)
    if total != 1:
        outcomes = track(outcomes, activity, total)
    for outcome, item, number in zip(outcomes, kept, count(1), strict=False):
        if isinstance(outcome, HgcompileError):
            outcome.add_note(f"in sentence {number:,} of the batch")
            if not isinstance(outcome, _BAD_LINES):
                raise outcome
        yield item, outcome


def _attempt(
    job: Callable[[Net, Item], Result], kind: type[Net], artifact: Artifact, item: Item
) -> Result | HgcompileError:
    try:
        return job(kind(artifact), item)
    except HgcompileError as error:
        # If it were raised in a worker, the earlier results of its chunk would be lost.
        return error
