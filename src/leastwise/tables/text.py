"""From bytes to UTF-8 text, cut where rows end."""

import codecs
import re
from collections.abc import Callable

MAX_ROW_BYTES = 16 << 20
SAMPLE_BYTES = 1 << 16


def _repeated(pattern: bytes) -> bytes:
    # Without the branch that never matches, Python before 3.11.5 keeps part of a failed repeat.
    return rb"(?:%s|(?!))*+" % pattern


QUOTED_CELL = rb'"[^"]*+%s"' % _repeated(rb'""[^"]*+')


def detect_encoding(sample: bytes) -> str:
    # chardet says the same of such a sample, but takes 0.1 s to load its language models.
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


class Utf8Reader:
    """Reads blocks as UTF-8 with no byte-order mark. Bytes that do not decode stay invalid."""

    def __init__(self, read: Callable[[int], bytes], encoding: str | None) -> None:
        self._read = read
        self._first: bytes | None = read(4 * SAMPLE_BYTES)
        self.encoding = encoding or detect_encoding(self._first)
        codec = codecs.lookup(self.encoding)
        self._decoder = (
            None if codec.name in ("utf-8", "utf-8-sig") else codec.incrementaldecoder("replace")
        )

    def read(self, size: int) -> bytes:
        """Some more text, or nothing at the end."""
        while True:
            first, self._first = self._first, None
            block = self._read(size) if first is None else first
            text = block
            if self._decoder is not None:
                decoded = self._decoder.decode(block, final=not block)
                text = decoded.encode(errors="surrogatepass").replace("\ufffd".encode(), b"\xff")
            if first is not None:
                text = text.removeprefix(codecs.BOM_UTF8)
            if text or not block:
                return text


def end_of_last_line(text: bytes, stop: int) -> int:
    newline = text.rfind(b"\n", 0, stop)
    return max(newline, text.rfind(b"\r", newline + 1, stop)) + 1


class RowCutter:
    """Finds where rows end, by PyArrow's quoting rules, and the quotes that it would misread."""

    def __init__(self, delimiter: str) -> None:
        ends = re.escape(delimiter).encode() + rb"\r\n"
        at_start = rb"(?<![^%s])" % ends
        # Text after a closing quote is tolerated on one line. Across lines, it shows that the
        # quote which seemed to close this cell opens another.
        on_one_line = rb'"[^"\r\n]*+%s"' % _repeated(rb'""[^"\r\n]*+')
        cell = rb"%s(?:%s|%s(?= *+(?:[%s]|\Z)))" % (at_start, on_one_line, QUOTED_CELL, ends)
        self._sound = re.compile(
            rb'[^"]*+' + _repeated(rb'(?:%s|(?<=[^%s])")[^"]*+' % (cell, ends))
        )
        self._whole_cell = re.compile(QUOTED_CELL)
        self._padded = re.compile(rb"%s *+(%s)" % (at_start, QUOTED_CELL))
        self._quoted = re.compile(cell)

    def cut(self, text: bytes, stop: int, final: bool) -> tuple[int, bool]:
        """The end of the last complete row up to the line end `stop`, and whether the row after
        it has a quote that never closes. `final` says that no text will follow."""
        if b'"' not in text or (quote := self._sound_until(text, stop)) == stop:
            return stop, False
        broken = final or bool(self._whole_cell.match(text, quote, stop))
        stop = end_of_last_line(text, quote)
        while (earlier := self._sound_until(text, stop)) < stop:
            stop = end_of_last_line(text, earlier)
        return stop, broken

    def _sound_until(self, text: bytes, stop: int) -> int:
        match = self._sound.match(text, 0, stop)
        return match.end() if match else 0

    def without_padding(self, text: bytes) -> bytes:
        """Remove the spaces before opening quotes, which PyArrow would take for text."""
        return self._padded.sub(rb"\1", text)

    def lines(self, text: bytes) -> list[bytes]:
        """Split complete rows, keeping their line ends."""
        masked = self._quoted.sub(lambda cell: b"x" * len(cell[0]), text)
        rows, start = [], 0
        for line in masked.splitlines(keepends=True):
            rows.append(text[start : start + len(line)])
            start += len(line)
        return rows
