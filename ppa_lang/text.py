"""Users' text on its way in from a file, and out into a message."""

import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from ppa_lang.errors import FileError, OptionError

StrPath = str | os.PathLike[str]

WIDTH = 100
"""Of text for people, in columns."""

# Control characters, and the marks that reverse the direction of the text after them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def file_label(path: StrPath) -> str:
    return "<stdin>" if path == "-" else os.fspath(path)


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"a file's path belongs here, not {type(path).__name__}")


def read_bytes(path: StrPath, at_most: int = -1) -> bytes:
    """The file's content, or standard input's for `-`."""
    check_path(path)
    try:
        if path == "-":
            return sys.stdin.buffer.read(at_most)
        with open(path, "rb") as file:
            return file.read(at_most)
    except OSError as error:
        raise FileError(f"{printable(file_label(path))}: cannot read it: {error.strerror}") from None


def decode(
    content: bytes, label: str, advice: Callable[[], str] | None = None, line: int = 1, encoding: str = "utf-8"
) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line += content.count(b"\n", 0, error.start)
        remedy = advice() if advice else "Save it as UTF-8."
        raise FileError(
            f"{printable(label)}:{line}: this is not {printable(encoding.upper())} text. {remedy}"
        ) from None


def printable(text: str) -> str:
    """The text with everything that could steer a terminal spelled out as an escape."""
    return UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def shown(text: str, width: int = 80) -> str:
    """A user's word, set off for a message."""
    return f"`{printable(text if len(text) <= width else text[: width - 3] + '...')}`"


def width_of(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two and an accent none."""
    if text.isascii():
        return len(text)
    import wcwidth

    return wcwidth.width(text)


def wrapped(line: str, width: int = WIDTH, hanging: int = 2) -> list[str]:
    """Further lines are indented by `hanging` more than the first. Only a word that is too long on its own is cut."""
    if width_of(line) <= width:
        return [line]
    import wcwidth

    indent = " " * (len(line) - len(line.lstrip(" ")) + hanging)
    return wcwidth.wrap(line, width, subsequent_indent=indent, break_on_hyphens=False, line_break="ascii")


def fitted(text: str) -> str:
    return "\n".join(piece for line in text.split("\n") for piece in wrapped(line))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], last: str = "and", at_most: int = 8) -> str:
    if len(items) > at_most:
        return f"{', '.join(items[:at_most])} {last} {len(items) - at_most:,} more"
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def unwritable(path: StrPath, error: OSError) -> FileError:
    return FileError(f"{printable(os.fspath(path))}: cannot write it: {error.strerror or error}")


def write_file(path: StrPath, write: Callable[[IO[bytes]], object]) -> None:
    """The file appears whole or not at all, and keeps the permissions of one that it replaces."""
    check_path(path)
    if path == "-":
        _write_to_standard_output(write)
        return
    target = Path(os.path.realpath(path))
    draft = (
        target.with_name(f".ppa-{os.urandom(8).hex()}") if os.path.isfile(path) or not os.path.exists(path) else None
    )
    try:
        with open(draft or path, "xb" if draft else "wb") as file:
            if draft and target.exists():
                draft.chmod(target.stat().st_mode)
            write(file)
        if draft:
            draft.replace(target)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        if draft and draft.exists():
            draft.unlink()


def write_text(path: StrPath, text: str) -> None:
    """As UTF-8, whatever the locale."""
    write_file(path, lambda file: file.write(text.encode(errors="backslashreplace")))


def _write_to_standard_output(write: Callable[[IO[bytes]], object]) -> None:
    """A program gets users' text as it is. A terminal gets nothing that could steer it."""
    sys.stdout.flush()
    if not sys.stdout.isatty():
        write(sys.stdout.buffer)
        return
    write(content := io.BytesIO())
    sys.stdout.write(UNPRINTABLE.sub(_as_in_json, content.getvalue().decode(errors="backslashreplace")))


def _as_in_json(match: re.Match[str]) -> str:
    """So that JSON stays valid. Line ends and tabs lay the file out."""
    return match[0] if match[0] in "\n\t" else f"\\u{ord(match[0]):04x}"
