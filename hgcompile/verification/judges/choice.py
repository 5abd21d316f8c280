"""The one place that picks a judge for a kind of grammar."""

from weakref import WeakKeyDictionary

from hgcompile.artifact.file import Artifact
from hgcompile.verification.judges.annotated import AnnotatedJudge
from hgcompile.verification.judges.features import FeatureJudge
from hgcompile.verification.judges.plain import Judge

# By the surface's name. A kind that is not listed has the plain judge.
_JUDGES: dict[str, type[Judge]] = {"annotated": AnnotatedJudge, "features": FeatureJudge}
_made: WeakKeyDictionary[Artifact, Judge] = WeakKeyDictionary()


def judge_of(artifact: Artifact) -> Judge:
    if artifact not in _made:
        _made[artifact] = _JUDGES.get(artifact.grammar.surface_name, Judge)(artifact.grammar)
    return _made[artifact]
