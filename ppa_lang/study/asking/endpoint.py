"""An OpenAI-compatible server: its address and key, and one exchange with it."""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.study.asking.completions import Cause, Fault, Reply, read_response

if TYPE_CHECKING:
    from openai import OpenAI

_OWN_HOSTS = ("api.openai.com", "localhost", "127.0.0.1", "::1")


def address(base_url: str | None) -> str:
    url = base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    if not re.match(r"https?://[^/\s]", url):
        raise OptionError(f"{option('base_url')} must start with http:// or https://, as in http://localhost:8080/v1")
    return url.rstrip("/")


@dataclass
class Endpoint:
    base_url: str | None
    key_env: str | None
    timeout: float

    @cached_property
    def key(self) -> str:
        """OpenAI's key does not go to another party's server unless the user names it."""
        if self.key_env and not os.environ.get(self.key_env):
            raise OptionError(
                f"{option('key_env')} takes the name of an environment variable, and none of that name is set"
            )
        own = not self.base_url or self._host in _OWN_HOSTS
        key = os.environ.get(self.key_env or "OPENAI_API_KEY", "").strip() if self.key_env or own else ""
        if not (key.isascii() and key.isprintable()):
            raise OptionError("the key in the environment holds a line break or another character that no key has")
        return key

    def send(self, body: dict[str, Any]) -> tuple[Reply | Fault, float | None]:
        """What came of it, and how many seconds the server asks to be left alone for."""
        try:
            status, text, wait = self._exchange(body)
        except OptionError:
            raise
        except Exception as error:
            # While a body is read, the client lets the errors of its HTTP library through, whichever that is.
            is_slow = "Timeout" in type(error).__name__
            return self._timed_out() if is_slow else Fault(Cause.PASSING, f"no reply from {self._host}: {error}"), None
        # A local server's stand-in key, such as `1`, could be part of an answer.
        content: Any = text.replace(self.key, "<key>") if len(self.key) >= 8 else text
        with suppress(ValueError, RecursionError):
            content = json.loads(content)
        return read_response(status, content), wait

    def _exchange(self, body: dict[str, Any]) -> tuple[int, str, float | None]:
        import openai

        deadline, pieces = time.monotonic() + self.timeout, []
        create = self._client.chat.completions.with_streaming_response.create
        try:
            with create(model=body["model"], messages=body["messages"], extra_body=body) as response:
                # A server may keep a request alive with spaces for ever.
                for piece in response.iter_text():
                    pieces.append(piece)
                    if time.monotonic() > deadline and piece.isspace():
                        raise TimeoutError
                return 200, "".join(pieces), _asked_wait(response.headers)
        except openai.APIStatusError as error:
            return error.status_code, error.response.text, _asked_wait(error.response.headers)

    @cached_property
    def _client(self) -> OpenAI:
        from openai import OpenAI

        return OpenAI(api_key=self.key or "none", base_url=address(self.base_url), max_retries=0, timeout=self.timeout)

    @property
    def _host(self) -> str | None:
        return urlsplit(address(self.base_url)).hostname

    def _timed_out(self) -> Fault:
        return Fault(
            Cause.TIMEOUT,
            f"no reply from {self._host} within {self.timeout:g} s. Raise {option('timeout')} if need be.",
        )


def _asked_wait(headers: Any) -> float | None:
    for name, seconds in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        with suppress(TypeError, ValueError):
            return max(0.0, float(headers.get(name)) * seconds)
    with suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None
