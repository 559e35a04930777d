"""The reply log: a line of JSON for each raw reply, written as it arrives."""

from __future__ import annotations

import json
import os
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from ppa_lang.errors import FileError
from ppa_lang.files.writing import REPLY_LOG
from ppa_lang.text import StrPath, file_label, printable, read_bytes

_START = REPLY_LOG + b"1, "


class Reply(NamedTuple):
    text: str
    finish: str | None


class ReplyLog:
    def __init__(self, path: StrPath) -> None:
        self.path, self._lock = path, threading.Lock()
        self.replies: dict[str, Reply] = {}
        content = read_bytes(path) if os.path.exists(path) else b""
        # A kill can leave half a line. It is passed over, and the next reply starts a new one.
        self._torn = not content.endswith(b"\n") and bool(content)
        for number, line in enumerate(content.splitlines(), 1):
            if not _START.startswith(line[: len(_START)]):
                raise FileError(
                    f"{printable(file_label(path))}:{number}: this is not a reply log. Name another with --log."
                )
            with suppress(ValueError):
                record = json.loads(line)
                self.replies.setdefault(record["key"], Reply(record["reply"], record["finish"]))

    def prepare(self) -> None:
        """Fails before anything is paid for, if the log cannot be written."""
        self._append("\n" * self._torn)
        self._torn = False

    def add(self, key: str, reply: Reply, about: dict[str, Any]) -> None:
        self._append(
            json.dumps({"ppa_replies": 1, "key": key, **about, "reply": reply.text, "finish": reply.finish}) + "\n"
        )
        self.replies[key] = reply

    def _append(self, text: str) -> None:
        try:
            with self._lock, open(self.path, "ab") as file:
                file.write(text.encode())
        except OSError as error:
            raise FileError(f"{printable(file_label(self.path))}: cannot write it: {error.strerror}") from None
