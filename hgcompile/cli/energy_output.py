"""What `energy` prints for each tree."""

from collections.abc import Iterable

from hgcompile.api.commands import Assessed
from hgcompile.cli.batch import Answer, line_lead, say_answers
from hgcompile.cli.terminal import Exit, json_line, json_number, say, verdict_status
from hgcompile.errors import HgcompileError, InputError


def say_tree(found: Assessed, json: bool) -> Exit:
    say(_json(found, 0) if json else _text(found, 0))
    return verdict_status(found.score.grammatical)


def say_file(outcomes: Iterable[tuple[int, Assessed | HgcompileError | None]], json: bool) -> Exit:
    return say_answers(_answer(line, found, json) for line, found in outcomes)


def _answer(line: int, found: Assessed | HgcompileError | None, json: bool) -> Answer:
    if isinstance(found, Assessed):
        status = Exit.UNDECIDED if found.score.energy is None else Exit.DONE
        return Answer(status, _json(found, line) if json else _text(found, line))
    if found is None:
        remark = f"line {line}: left out, since it holds only comments or traces"
        return Answer(Exit.DONE, complaints=[remark])
    if isinstance(found, InputError):
        # Its full message has the line already, with the column and an excerpt.
        error, complaint = found.problems[0].message, str(found)
    else:
        error, complaint = str(found), f"line {line}: {found}"
    text = json_line({"line": line, "error": error}) if json else ""
    return Answer(Exit.UNUSABLE, text, complaints=[complaint])


def _json(found: Assessed, line: int) -> str:
    sentence, score, cost, violations = found
    faults = [{"message": v.message, "energy": v.energy, "path": v.path} for v in violations]
    extras = {
        "line": line or None,
        "sentence": sentence,
        "spread": score.spread,
        "residual": score.residual,
        "undecided": score.undecided,
    }
    return json_line(
        {"energy": score.energy, "cost": json_number(cost), "violations": faults}
        | {name: value for name, value in extras.items() if value is not None}
    )


def _text(found: Assessed, line: int) -> str:
    _, score, cost, violations = found
    if score.energy is None:
        parts = [f"energy unread, residual {score.residual:.3g}"]
    else:
        parts = [f"energy {score.energy:g}"]
    parts += [f"spread {score.spread:.3g}"] if score.spread else []
    parts += [] if cost is None else [f"cost {cost:.4f}"]
    lines = [line_lead(line) + ", ".join(parts)]
    lines += [f"  undecided: {score.undecided}"] if score.undecided else []
    lines += [f"  +{violation.energy:g} {violation.message}" for violation in violations]
    return "\n".join(lines)
