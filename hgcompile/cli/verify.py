import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit, say_json, say_rows, wrote
from hgcompile.support.extras import import_nltk_quickly

if TYPE_CHECKING:
    from hgcompile.api.commands import Report

MAX_LISTED = 20


def verify(
    net: arguments.Net,
    sentences: arguments.SentenceFile = None,
    column: arguments.Column = None,
    trees: arguments.TreeFile = None,
    samples: Annotated[
        int | None, Option(min=0, metavar="N", help="The most sentences to generate.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="For the report. Default: NET's folder."),
    ] = None,
    export: Annotated[
        Path | None,
        Option(metavar="FILE", help="An exported file to check. Default: a fresh .npz."),
    ] = None,
    jobs: arguments.Jobs = 1,
    json: arguments.Json = False,
    strengths: arguments.StrengthFile = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Check the stored weights against NLTK."""
    from hgcompile.api.commands import open_network, save_report

    arguments.one_standard_input(net, sentences, trees, strengths)
    arguments.check_column(column, sentences)
    import_nltk_quickly()
    network = open_network(net, start, normalize, encoding, strengths)
    report = network.verify(
        sentences,
        trees,
        samples=samples,
        jobs=jobs,
        encoding=encoding,
        export=export,
        column=column,
    )
    options: dict[str, object] = {
        "sentences": sentences,
        "column": column,
        "trees": trees,
        "samples": samples,
        "start": start,
        "strengths": strengths,
        "encoding": encoding,
        "export": export,
        "output": output,
    }
    words = ["hgcompile", "verify", net, *(["--normalize"] if normalize else [])]
    for name, value in options.items():
        words += [] if value is None else [f"--{name}", str(value)]
    report.command = shlex.join(words)
    if json:
        say_json(report.to_json())
    else:
        say_rows(report_rows(report))
    if (paths := save_report(report, net, output)) and not json:
        say_rows([wrote(paths)])
    return report_status(report)


def report_status(report: "Report") -> Exit:
    if report.verdict == "failed" or report.expectations.failed:
        return Exit.FAILED
    return Exit.DONE if report.ok else Exit.UNDECIDED


def report_rows(report: "Report") -> list[tuple[str, str]]:
    lines = []
    for check in report.checks:
        lines.append(f"{check.name:<11} {check.outcome}")
        lines += [f"  {counterexample}" for counterexample in check.counterexamples[:3]]
    tally = report.sentences
    sentences = [tally.describe()]
    for entry in tally.with_unknown_words[:MAX_LISTED]:
        words = ", ".join(map(repr, entry["unknown_words"]))
        sentences.append(f"line {entry['line']}: no parse, since the grammar lacks {words}")
    if (rest := tally.counts["unknown"] - MAX_LISTED) > 0:
        sentences.append(f"and {rest:,} more with unknown words")
    if tally.unjudged:
        reason = tally.unjudged[0]["reason"]
        sentences.append(f"not judged: {tally.counts['unjudged']:,}; the first since {reason}")
    verdict = {
        "verified": "verified against NLTK",
        "failed": "VERIFICATION FAILED",
        "undecided": f"UNDECIDED: {report.doubt}",
    }[report.verdict]
    if report.unchecked and report.verdict == "verified":
        verdict += f"; not checked: {' and '.join(report.unchecked)}"
    if report.caveat and report.verdict == "verified":
        caveat = report.caveat.replace("; ", "\n")
        verdict += f"; that is for clean-up, since the one matrix is not exact:\n{caveat}"
    rows = [
        ("sentences", "\n".join(sentences)),
        ("rules", tally.describe_rules()),
        ("checks", "\n".join(lines)),
        ("verdict", verdict),
    ]
    if (expected := report.expectations).tried or expected.unread:
        counts = (
            f"{expected.tried - expected.failed:,} hold, {expected.failed:,} WRONG"
            if expected.failed
            else f"{expected.tried:,} hold"
        )
        unjudged = f", {expected.unread:,} not judged" if expected.unread else ""
        rows.append(("expectations", "\n".join([counts + unjudged, *expected.counterexamples])))
    return rows
