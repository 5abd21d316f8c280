"""Doing one job for many sentences, in order, on whichever joblib back end is active."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

from hgcompile.artifact.file import Artifact, from_bytes
from hgcompile.errors import HgcompileError, spelling, uses_flags
from hgcompile.support.arrays import in_batches

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNKS_A_WORKER = 4
# A worker keeps its artifact, and with it the tables that parsers build, between chunks.
_opened = lru_cache(maxsize=1)(from_bytes)


def map_in_order(
    job: Callable[[Artifact, Item], Result],
    artifact: Artifact,
    items: Iterable[Item],
    jobs: int | None,
    chunk_size: int,
) -> Iterator[Result]:
    """Take `items` a few chunks at a time, so that memory does not grow with their number."""
    if jobs == 0:
        raise HgcompileError("the number of jobs is 1 or more, or -1 for one a processor")
    alone = (job(artifact, item) for item in items)
    # Importing joblib takes longer than parsing a sentence, and until then no back end is active.
    if jobs == 1 or (jobs is None and "joblib" not in sys.modules):
        yield from alone
        return
    import joblib

    with joblib.Parallel(n_jobs=jobs) as parallel:
        workers = joblib.effective_n_jobs(parallel.n_jobs)
        if workers == 1:
            yield from alone
            return
        data, flags = artifact.to_bytes(), uses_flags.get()
        chunk_count = workers * _CHUNKS_A_WORKER
        for batch in in_batches(items, chunk_count * chunk_size):
            chunks = in_batches(batch, -(-len(batch) // chunk_count))
            for results in parallel(joblib.delayed(_run)(job, data, c, flags) for c in chunks):
                yield from results


def _run(
    job: Callable[[Artifact, Item], Result], data: bytes, chunk: list[Item], flags: bool
) -> list[Result]:
    # A worker inherits no context, but its messages are read by whoever started the batch.
    with spelling(flags=flags):
        return [job(_opened(data), item) for item in chunk]
