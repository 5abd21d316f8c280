"""Files give the same text however they were saved."""

import io
import os
import sys
import tracemalloc
import unicodedata
import warnings
import zipfile

import pytest

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.reading import read_file, read_string
from hgcompile.support import limits
from hgcompile.text.decoding import read_lines, read_text
from hgcompile.text.sentences import read_sentences

TEXT = "# Größe\nS -> “café” N\n\nN -> ‘naïve’\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "windows-1252"]


def saved(encoding, line_end="\n", form="NFC"):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    return unicodedata.normalize(form, mark + TEXT.replace("\n", line_end)).encode(encoding)


def all_lines(path, encoding=None):
    return list(read_lines(path, encoding))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(tmp_path, monkeypatch, encoding, line_end):
    path = tmp_path / "g.cfg"
    form = "NFD" if "utf" in encoding else "NFC"
    path.write_bytes(saved(encoding, line_end, form))
    assert read_file(path).source[:2] == ("g.cfg", TEXT)
    lines = unicodedata.normalize(form, TEXT).splitlines()
    assert all_lines(path) == lines
    for read, expected in ((read_text, TEXT), (all_lines, lines)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        assert read("-") == expected


@pytest.mark.parametrize("of_grammar", ["NFC", "NFD"])
@pytest.mark.parametrize("of_input", ["NFC", "NFD"])
def test_composed_and_decomposed_accents_match(tmp_path, of_grammar, of_input):
    net = hgcompile.compile(read_string(unicodedata.normalize(of_grammar, "É -> 'é'")))
    label, word = (unicodedata.normalize(of_input, letter) for letter in "Éé")
    assert net.parse(word).count == net.parse([word]).count == 1
    assert net.energy(f"({label} {word})") == net.energy([label, word]) == 0
    (tmp_path / "sentences").write_text(f"1 : {word}", "utf-8")
    (tmp_path / "trees").write_text(f"({label} {word})", "utf-8")
    assert net.verify(tmp_path / "sentences", tmp_path / "trees").ok


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-16-le"])
def test_a_named_encoding(tmp_path, encoding):
    path = tmp_path / "g.cfg"
    path.write_text("S -> 'да'\n", encoding=encoding)
    assert read_text(path, encoding) == "S -> 'да'\n"
    assert all_lines(path, encoding) == ["S -> 'да'"]


@pytest.mark.parametrize("read", [read_text, all_lines])
@pytest.mark.parametrize(
    ("saved_as", "named", "messages"),
    [
        *((encoding, None, 0) for encoding in ENCODINGS[:-1]),
        ("cp1252", None, 1),
        ("cp1252", "l1", 0),
    ],
)
def test_a_file_that_is_not_unicode_is_told_of_once(tmp_path, read, saved_as, named, messages):
    (tmp_path / "g").write_bytes(saved(saved_as))
    with warnings.catch_warnings(record=True, action="always") as told:
        read(tmp_path / "g", named)
    assert len(told) == messages
    assert all("windows-1252" in str(w.message) and "encoding=" in str(w.message) for w in told)


@pytest.mark.parametrize("read", [read_text, all_lines])
@pytest.mark.parametrize("named", [None, "windows-1252"])
def test_a_file_marked_as_utf8_is_read_as_nothing_else(tmp_path, read, named):
    (tmp_path / "g").write_bytes(saved("utf-8-sig"))
    assert "café" in str(read(tmp_path / "g", named))
    (tmp_path / "g").write_bytes(saved("utf-8-sig") + b"# \xa9")
    with pytest.raises(HgcompileError, match="g:5: this line cannot be read as utf-8"):
        read(tmp_path / "g", named)


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file(tmp_path, data):
    (tmp_path / "empty").write_bytes(data)
    assert all_lines(tmp_path / "empty") == read_text(tmp_path / "empty").splitlines()


@pytest.mark.parametrize("read", [read_text, all_lines])
@pytest.mark.parametrize(
    ("name", "encoding", "cause"),
    [
        ("missing", None, "no such file"),
        ("folder", None, "folder"),
        ("binary", None, "not text"),
        ("mixed", None, "not text"),
        ("unmarked", None, "encoding="),
        ("latin", "klingon", "no encoding is called"),
        ("latin", "hex", "no encoding is called"),
        ("latin", "utf-8", "as utf-8"),
    ],
)
def test_unreadable_files_are_named(tmp_path, read, name, encoding, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    (tmp_path / "unmarked").write_bytes(saved("utf-16-le"))
    (tmp_path / "mixed").write_bytes(b"S -> '\xe9\x81\x8d\x90\xff'")
    (tmp_path / "latin").write_bytes(saved("windows-1252"))
    with pytest.raises(HgcompileError, match=f"{name}.*{cause}"):
        read(tmp_path / name, encoding)


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 20)
    (tmp_path / "big").write_text("S -> " + "a" * 20)
    for read in (read_text, all_lines, lambda path: read_string(path.read_text())):
        with pytest.raises(LimitError, match="limit of 20 bytes"):
            read(tmp_path / "big")


def test_lines_stream_in_flat_memory(tmp_path):
    (tmp_path / "many").write_text(("word " * 40 + "\n") * 20_000)
    lines = read_lines(tmp_path / "many")
    next(lines)
    tracemalloc.start()
    count = sum(1 for _ in lines)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 19_999
    assert peak < 200_000


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_of_many_blocks_reads_as_one_of_few(tmp_path, encoding, line_end):
    # In UTF-16, the last letter holds the byte of a line end.
    lines = ["plain"] * 7_000 + ["café" + "上" * ("utf" in encoding)] * 15_000
    mark = "\ufeff" * (encoding == "utf-16-be")
    (tmp_path / "long").write_bytes((mark + line_end.join(lines)).encode(encoding))
    with warnings.catch_warnings(record=True, action="always") as told:
        assert all_lines(tmp_path / "long") == lines
    assert len(told) == (encoding == "windows-1252")


def test_a_bad_byte_far_into_a_marked_file_has_its_line(tmp_path):
    (tmp_path / "long").write_bytes(b"\xef\xbb\xbf" + b"plain\n" * 20_000 + b"caf\xe9\n")
    with pytest.raises(HgcompileError, match="long:20001: this line cannot be read as utf-8"):
        all_lines(tmp_path / "long")


def test_a_line_from_a_pipe_is_given_before_the_next_is_written(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as source, open(writing, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", source)
        sentences = read_sentences(read_lines("-"), "<stdin>")
        for text in ("a", "b, c"):
            sink.write(f"{text}\n".encode())
            assert next(sentences).text == text


@pytest.mark.parametrize("read", [read_text, all_lines])
@pytest.mark.parametrize("named", [None, "latin-1"])
def test_a_workbook_is_refused_by_name(tmp_path, read, named):
    with zipfile.ZipFile(tmp_path / "items", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(HgcompileError, match=r"items: this is an \.xlsx.* as CSV"):
        read(tmp_path / "items", named)
