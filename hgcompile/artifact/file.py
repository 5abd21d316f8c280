"""The artifact: a compiled network's frozen tables, and their bytes as a safetensors file."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hgcompile import binding as bindings
from hgcompile.binding.protocol import Options, StoredBinding, Tensors
from hgcompile.errors import ArtifactError, HgcompileError, LimitError, listing
from hgcompile.grammar.model import NONE, Grammar, Kind, Symbol
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.placement import Placer
from hgcompile.harmony.table import row_count
from hgcompile.harmony.tree_builder import TreeBuilder
from hgcompile.normal_forms import NORMAL_FORMS, to_normal_form
from hgcompile.normal_forms.flexible import Transform
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits
from hgcompile.support.files import PathLike
from hgcompile.support.json_types import typed
from hgcompile.surfaces import Surface, stored

FORMAT_VERSION = 3
# A network without folded weights is written in format 2, so that its bytes stay the same.
_FORMAT_WITHOUT_FOLDING = 2
# All metadata goes under one key, since safetensors writes several in no fixed order.
METADATA_KEY = "hgcompile"
# The checksum is the SHA-256 of the file with this in its place.
_BLANK_CHECKSUM = "0" * 64


@dataclass(frozen=True, eq=False)
class Artifact:
    grammar: Grammar
    binding: StoredBinding
    # The SHA-256 of the file that this was loaded from, if it was.
    file_digest: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the file's bytes, without the tables that were built on the way."""
        return from_bytes, (self.to_bytes(),)

    @property
    def constraints(self) -> Constraints:
        return self.binding.constraints

    @property
    def options(self) -> Options:
        return self.binding.options

    @cached_property
    def warnings(self) -> list[str]:
        return self.surface.warnings()

    @cached_property
    def surface(self) -> Surface:
        return self.transform.surface

    @cached_property
    def transform(self) -> Transform:
        return to_normal_form(self.grammar, self.options.normal_form, self.constraints.symbols)

    @cached_property
    def trees(self) -> TreeBuilder:
        return TreeBuilder(self.constraints, self.transform)

    @cached_property
    def placer(self) -> Placer:
        return Placer(self.constraints, self.transform)

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.constraints, self.transform)

    @cached_property
    def sha256(self) -> str:
        return self.file_digest or hashlib.sha256(self.to_bytes()).hexdigest()

    def summary(self) -> list[tuple[str, str]]:
        """Return the rows of a summary: the start, and the sizes at each stage of the compiler."""
        grammar, constraints, source = self.grammar, self.constraints, self.grammar.source
        words, categories = len(grammar.names(Kind.WORD)), len(grammar.names(Kind.CATEGORY))
        rules = f"{len(grammar.rules):,} {'weighted ' if constraints.weighted else ''}rules"
        normal_rules = constraints.filler_count - constraints.first_rule
        origin = f"{source.name}: " if source else ""
        rows = {
            "grammar": f"{origin}{rules}, {categories:,} categories, {words:,} words",
            "start": grammar.symbols[grammar.start].name,
        } | self.surface.summary()
        if given := [f"{name} {value:g}" for name, value in grammar.strengths.items()]:
            rows["strengths"] = listing(given)
        return [
            *rows.items(),
            ("normal form", f"{self.options.normal_form}, {normal_rules:,} rules"),
            ("constraints", f"{row_count(constraints):,} on {constraints.filler_count:,} fillers"),
            ("weights", "\n".join(self.binding.describe())),
        ]

    def to_bytes(self) -> bytes:
        constraints = self.constraints
        is_folded = self.binding.flat() is self.binding.folded
        tensors = {
            **constraints.factors(),
            **({"cost": constraints.cost} if constraints.weighted else {}),
            **constraints.strength_tensors(),
            **self.binding.tensors(),
        }
        metadata = {
            "format": FORMAT_VERSION if is_folded else _FORMAT_WITHOUT_FOLDING,
            "checksum": _BLANK_CHECKSUM,
            "options": asdict(self.options),
            "grammar": stored.to_json(self.grammar),
            "added_symbols": constraints.symbols[len(self.grammar.symbols) :],
        }
        text = json.dumps(metadata, sort_keys=True, separators=(",", ":"), check_circular=False)
        # safetensors scrambles an array that is not C-contiguous.
        contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
        data = b""
        # Past the limit, newer releases of safetensors raise, and older ones write an unreadable
        # file.
        with suppress(safetensors.SafetensorError):
            data = safetensors.numpy.save(contiguous, {METADATA_KEY: text})
        if not 0 < int.from_bytes(data[:8], "little") <= limits.ARTIFACT_HEADER_BYTES:
            raise LimitError(
                "this grammar's text and tables do not fit in an artifact, whose header holds "
                f"{limits.ARTIFACT_HEADER_BYTES:,} bytes"
            )
        return _with_checksum(data, _BLANK_CHECKSUM, hashlib.sha256(data).hexdigest())


def _with_checksum(data: bytes, old: str, new: str) -> bytes:
    # A user's text cannot match this key, since its quotes are escaped twice in the header.
    key = r"\"checksum\":\""
    return data.replace(f"{key}{old}".encode(), f"{key}{new}".encode(), 1)


def from_bytes(data: bytes, path: PathLike = "<bytes>") -> Artifact:
    try:
        safetensors.deserialize(data)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        message = f"{path}: this is not an hgcompile artifact, or it is truncated ({error})"
        raise ArtifactError(message) from None
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    text = (header.get("__metadata__") or {}).get(METADATA_KEY)
    if text is None:
        raise ArtifactError(f"{path}: this is a safetensors file, but not an hgcompile artifact")
    try:
        metadata = json.loads(text)
        version = typed(metadata["format"], int)
        if version <= FORMAT_VERSION:
            if version == 1 and "checksum" not in metadata:
                _migrate_format_1(metadata)
            else:
                _check_checksum(data, typed(metadata["checksum"], str))
            return _from_parts(metadata, safetensors.numpy.load(data), data)
    except (HgcompileError, ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ArtifactError(f"{path}: this artifact is damaged: {cause}") from None
    raise ArtifactError(
        f"{path}: this artifact has format {version}, newer than the {FORMAT_VERSION} that this "
        "release reads; upgrade hgcompile"
    )


def _migrate_format_1(metadata: dict[str, Any]) -> None:
    """Add the option that format 1 lacked. Its circulant was fitted where D allowed."""
    options = metadata["options"]
    options["circulant"] = "fitted" if options["binding"] == "hrr" else None


def _check_checksum(data: bytes, checksum: str) -> None:
    if hashlib.sha256(_with_checksum(data, checksum, _BLANK_CHECKSUM)).hexdigest() != checksum:
        raise ValueError("its checksum does not match, so it has changed since it was written")


def _from_parts(metadata: dict[str, Any], tensors: Tensors, data: bytes) -> Artifact:
    options = Options(**metadata["options"])
    for name, expected in Options.__annotations__.items():
        typed(getattr(options, name), expected)
    if metadata["format"] < 1 or options.normal_form not in NORMAL_FORMS:
        raise ValueError("its options are unknown")
    grammar = stored.from_json(metadata["grammar"])
    symbols = stored.symbols_from_json(metadata["added_symbols"], after=grammar.symbols)
    constraints = _take_constraints(tensors, symbols, grammar)
    binding = bindings.restore(constraints, options, tensors)
    return Artifact(grammar, binding, hashlib.sha256(data).hexdigest())


def _take_constraints(
    tensors: Tensors, symbols: tuple[Symbol, ...], grammar: Grammar
) -> Constraints:
    fillers, weighted = tensors["is"].size or 1, grammar.probabilities is not None

    def take(name: str, dtype: type, length: int = fillers) -> Any:
        tensor = tensors.pop(name)
        if tensor.dtype != dtype or tensor.shape != (length,):
            raise ValueError(f"the tensor {name!r} has the wrong type or shape")
        return tensor

    def take_rows(name: str, lowest: int, length: int = fillers) -> Any:
        rows = take(name, np.int32, length)
        if (is_wrong := (rows < lowest) | (rows >= len(symbols))).any():
            at = int(is_wrong.argmax())
            raise ValueError(f"{name}[{at}] names category {rows[at]}, which does not exist")
        return rows

    cost = take("cost", np.float64) if weighted else np.zeros(fillers)
    if not np.all(cost > -np.inf):
        raise ValueError("a cost is not a number")
    count = len(symbols)
    strength = take("strength", np.float64, count) if "strength" in tensors else np.ones(count)
    penalty = take("penalty", np.float64) if "penalty" in tensors else np.zeros(fillers)
    weights = np.append(strength, penalty[penalty != 0])
    # A feature may have half the default, and a penalty may add up many strengths.
    if not np.all(
        (weights >= limits.LEAST_STRENGTH / 2) & (weights <= limits.GREATEST_STRENGTH**2)
    ):
        raise ValueError("a strength or a penalty is past its limits")
    return Constraints(
        symbols,
        take_rows("is", 0),
        take_rows("need_left", NONE),
        take_rows("need_right", NONE),
        cost,
        int(take_rows("start", 0, length=1)[0]),
        weighted,
        strength,
        penalty,
        grammar.labels,
    )
