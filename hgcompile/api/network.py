"""compile(), load(), and the Network that they give, with the calls that check and save it."""

import os
import shlex
import warnings
from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hgcompile import binding as bindings
from hgcompile.api.export_calls import ExportCalls
from hgcompile.api.given import Trees, Words, as_sentences, as_trees
from hgcompile.api.grammars import Grammar, GrammarLike
from hgcompile.api.sentence_calls import SentenceCalls
from hgcompile.api.tree_calls import TreeCalls
from hgcompile.artifact import folder
from hgcompile.artifact.file import Artifact
from hgcompile.binding.protocol import Options, Vectors
from hgcompile.binding.role_vectors import DEFAULT_DIM
from hgcompile.errors import GrammarWarning, HgcompileError, WordWarning, option, warn
from hgcompile.grammar.analysis import depth_for_a_tree
from hgcompile.harmony.constraints import constraints_of
from hgcompile.normal_forms import to_normal_form
from hgcompile.normal_forms.strengths import constraint_strengths
from hgcompile.reading.sources import to_grammar
from hgcompile.reading.strengths import Strengths
from hgcompile.support.choices import Basis, BindingName, CirculantName, NormalForm
from hgcompile.support.files import PathLike
from hgcompile.support.progress import announce

if TYPE_CHECKING:
    from hgcompile.verification.report import Report


def compile(
    source: GrammarLike,
    *,
    binding: BindingName = "tpr",
    normal_form: NormalForm = "flexible",
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
    basis: Basis = "local",
    dim: int | None = None,
    depth: int | None = None,
    seed: int = 0,
    vectors: Vectors | PathLike | None = None,
    circulant: CirculantName | None = None,
    strengths: Strengths | None = None,
) -> "Network":
    """Compile a grammar file, a Grammar, or NLTK's CFG, PCFG or FeatureGrammar.

    The `binding` is tensor products in some `basis`, or HRRs with a `circulant`. `dim` is the size
    of a tensor product's roles, or of an HRR. A `depth` asks for the explicit W down to that depth.
    `vectors` are your own for some words, and `strengths` weigh the constraints; either may be a
    file. `normalize` scales each category's weights to add up to 1.

    >>> hgcompile.compile(net.grammar, binding="hrr", dim=512)
    <Network: <string>: 5 weighted rules, 3 categories, 4 words; hrr>
    """
    announce("Reading the grammar")
    grammar = to_grammar(
        source, start=start, normalize=normalize, encoding=encoding, strengths=strengths
    )
    announce("Compiling")
    transform = to_normal_form(grammar, normal_form)
    constraints = constraints_of(transform)
    if binding == "tpr" and depth is not None and dim is not None:
        raise HgcompileError(
            f"{option('dim')} sizes the folded W, and {option('depth')} the explicit one; give one"
        )
    if depth is None:
        dim = DEFAULT_DIM if binding == "tpr" and dim is None else dim
        depth = depth_for_a_tree(transform.grammar, at_least=Options.depth)
    options = Options(binding, normal_form, basis, dim, depth, seed, circulant)
    own = bindings.load_vectors(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    artifact = Artifact(grammar, bindings.create(constraints, options, own))
    for warning in artifact.warnings:
        warn(warning, GrammarWarning)
    return Network(artifact)


def load(path: PathLike) -> "Network":
    """Open an artifact, or the folder that holds one.

    >>> hgcompile.load(net.save("dogs")).energy("(S (NP dogs) (VP bark))")
    0.0
    """
    return Network(folder.load(path))


class Saved(NamedTuple):
    """The `report` of a network's verification, and the `paths` of its artifact and reports.

    >>> net.save_verified("dogs").report.verdict
    'verified'
    """

    report: "Report"
    paths: list[Path]


class Network(TreeCalls, SentenceCalls, ExportCalls):
    """Weights under which exactly the grammatical trees have zero energy.

    A tree is an nltk.Tree, bracketed text, or nested lists, and None is the empty structure. A
    batch is a list of trees or states, an array with one state a row, or the Path of a tree file.

    >>> net.energy("(S (NP dogs) (VP bark))"), net.parse("bark dogs").status
    (0.0, 'ungrammatical')
    """

    def __reduce__(self) -> tuple[object, ...]:
        return Network, (self.artifact,)

    @cached_property
    def grammar(self) -> Grammar:
        """The grammar that was compiled."""
        return Grammar.of(self.artifact.grammar)

    @property
    def options(self) -> Options:
        """The options that the network was compiled with, with the defaults filled in."""
        return self.artifact.options

    @property
    def fillers(self) -> list[str]:
        """What each filler stands for, in the order of a position's units."""
        return list(self.artifact.constraints.filler_names)

    @property
    def strengths(self) -> dict[str, float]:
        """The strength of every constraint, whether given or inherited."""
        named = constraint_strengths(self.artifact.transform)
        return {name: strength.value for name, strength in named.items()}

    def verify(
        self,
        sentences: PathLike | Iterable[Words] | None = None,
        trees: Trees | None = None,
        *,
        samples: int | None = None,
        jobs: int | None = None,
        encoding: str | None = None,
        export: PathLike | None = None,
        column: str | None = None,
    ) -> "Report":
        """Check the weights, or an `export` of them, against NLTK, on sentences and trees.

        Without `sentences`, up to `samples` are generated. `column` names a table's sentences.

        >>> net.verify(["dogs bark", "bark dogs"]).ok
        True
        """
        # Verification needs NLTK, which is slow to load.
        from hgcompile.verification.verify import verify

        knows, cases = self.artifact.surface.knows, as_trees(trees, encoding)
        lines = None if sentences is None else as_sentences(sentences, encoding, knows, column)
        with warnings.catch_warnings(action="ignore", category=WordWarning):
            return verify(self, lines, cases, samples=samples, jobs=jobs, export=export)

    def save(self, path: PathLike, *, keep_report: bool = True) -> Path:
        """Write the artifact to a path that ends in .safetensors, or else into that folder.

        Another artifact's report is removed from there. Without `keep_report`, so is this one's.

        >>> net.save("dogs").as_posix()
        'dogs/network.safetensors'
        """
        return folder.save_compiled(path, self.artifact, None if keep_report else {})[0]

    def save_verified(self, path: PathLike) -> Saved:
        """Verify the network, and save it with its report whatever the verdict.

        >>> [path.name for path in net.save_verified("dogs").paths]
        ['network.safetensors', 'report.json', 'report.html']
        """
        report = self.verify()
        report.command = shlex.join(["hgcompile", "verify", os.fspath(path)])
        paths = folder.save_compiled(path, self.artifact, report.files())
        folder.check_is_saved(paths[0], report.artifact)
        return Saved(report, paths)

    def __repr__(self) -> str:
        return f"<Network: {self.artifact.summary()[0][1]}; {self.options.binding}>"

    def _repr_html_(self) -> str:
        rows = self.artifact.summary() + [("warning", text) for text in self.artifact.warnings]
        style = 'style="text-align:left;white-space:pre-line"'
        cells = (f"<tr><th>{name}</th><td {style}>{escape(text)}</td></tr>" for name, text in rows)
        return f"<table>{''.join(cells)}</table>"
