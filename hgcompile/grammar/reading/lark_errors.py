"""Lark's errors, which stop at the first and seldom have a place, as faults in the user's text."""

import os
import re

from lark import UnexpectedInput

from hgcompile.grammar.reading.remarks import Remarks

_UNDEFINED = re.compile(r"(?:Rule|Terminal) '(\w+)' used but not defined|but not defined: (\w+)")
_SYNTAX_ERROR = re.compile(r"(.*?),? at line (\d+) column (\d+)")
_NAME_IN_MESSAGE = re.compile(r"['`(]([\w.]+)[')`]")
_LITERAL_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(?://|#).*|/(?:\\.|[^/\\\n])+/')
_DECLARE = re.compile(r"(%declare)(.*)")
_REST_OF_RULE = re.compile(r".*(?:\n\s*\|.*)*")
_LONGEST_CAUSE = 200


def place_of(name: str, text: str) -> int:
    """Where a name is defined last, or else first used; the text's start if it is not there."""
    word, code = rf"(?<!\w){re.escape(name)}(?!\w)", _code(text)
    definitions = list(re.finditer(rf"(?m)^[ \t?!]*({word})[^:\n|]*:", code))
    if definitions:
        return definitions[-1].start(1)
    use = re.search(word, code)
    return use.start() if use else max(text.find(name), 0)


def note_declarations(remarks: Remarks) -> None:
    for declared in _DECLARE.finditer(_code(remarks.text)):
        cause = "needs a lexer written in Python; give these terminals patterns"
        remarks.fault(declared.start(1), f"%declare {declared[2].strip()} {cause}")


def without_syntax_error(error: Exception, text: str, remarks: Remarks) -> str | None:
    """If this is a syntax error, note it, and return the text with the faulty rule blanked."""
    if isinstance(error, UnexpectedInput):
        cause, line, column = "unexpected text", error.line, error.column
    elif placed := _SYNTAX_ERROR.match(str(error)):
        cause, line, column = placed[1], int(placed[2]), int(placed[3])
    else:
        return None
    lines = text.split("\n")[: max(line, 1)]
    begin = sum(len(earlier) + 1 for earlier in lines[:-1])
    offset = min(begin + max(column, 1) - 1, len(remarks.text))
    if text.startswith(("'", '"'), offset):
        cause = "a string takes double quotes, closed on the same line"
    remarks.fault(offset, f"in this Lark grammar: {cause[:1].lower()}{cause[1:]}")
    rest = _REST_OF_RULE.match(text, begin)
    end = rest.end() if rest else begin
    blanked = text[:begin] + re.sub(".", " ", text[begin:end]) + text[end:]
    return None if blanked == text else blanked


def with_name_defined(error: Exception, text: str, remarks: Remarks) -> str | None:
    """If a name is undefined, note it, and return the text with a definition added."""
    undefined = _UNDEFINED.search(str(error))
    if not undefined or "__" in (name := undefined[1] or undefined[2]):
        return None
    offset = place_of(name, remarks.text)
    was_blanked = text[offset : offset + 1].isspace()
    if not was_blanked:
        remarks.fault(offset, f"{name} is used, but never defined")
    return f'{text}\n{name}: "?"'


def note_failure(error: Exception, remarks: Remarks) -> None:
    if isinstance(error, OSError):
        module = str(error.filename).removesuffix(".lark").replace(os.sep, ".")
        message = f"%import finds no {error.filename}; a file beside this one is .{module}"
        remarks.fault(place_of(module, remarks.text), message)
        return
    cause = " ".join(str(error).split())[:_LONGEST_CAUSE] or "a range or an import is malformed"
    named = _NAME_IN_MESSAGE.search(cause)
    offset = place_of(named[1], remarks.text) if named else 0
    remarks.fault(offset, f"lark cannot load this grammar: {cause}")


def _code(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: " " * len(match.group()), text)
