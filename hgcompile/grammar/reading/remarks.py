"""What a reader has to say about one text: its faults, and its warnings."""

from collections.abc import Mapping

from hgcompile.errors import InputError, Problem, listing

MOST_PROBLEMS = 100
_LONGEST_EXCERPT = 40


class Remarks:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text
        self.warnings: list[str] = []
        self._faults: dict[int, str] = {}

    @property
    def has_faults(self) -> bool:
        return bool(self._faults)

    def fault(self, offset: int, message: str) -> None:
        """Note a fault. Of two at one place, the first is kept."""
        self._faults.setdefault(offset, message)

    def warn(self, offset: int, message: str) -> None:
        line = self.text.count("\n", 0, offset) + 1
        self.warnings.append(f"{self.file}:{line}: {message}")

    def warn_of(self, places: Mapping[str, int], message: str) -> None:
        """One warning that lists all these symbols, placed at the first of them."""
        if places:
            self.warn(min(places.values()), f"{message}: {listing(map(excerpt, places))}")

    def error(self) -> InputError:
        faults = sorted(self._faults.items())
        if len(faults) > MOST_PROBLEMS:
            rest = f"{len(faults) - MOST_PROBLEMS:,} more faults, from here on, are not shown"
            faults[MOST_PROBLEMS:] = [(faults[MOST_PROBLEMS][0], rest)]
        return InputError(Problem.at(why, self.file, self.text, at) for at, why in faults)

    def raise_faults(self) -> None:
        if self._faults:
            raise self.error()


def excerpt(text: str) -> str:
    """A piece of the user's text, quoted and fit for a message."""
    return repr(text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "...")
