"""An OpenAI-compatible server, asked one prompt at a time."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ppa_lang.errors import EndpointError, OptionError
from ppa_lang.study.asking.log import Reply
from ppa_lang.text import printable, shown

if TYPE_CHECKING:
    from openai import OpenAI

_OWN_HOSTS = ("api.openai.com", "localhost", "127.0.0.1", "::1")
_ABOUT_SCHEMAS = re.compile(r"response.format|schema|structured|grammar|json", re.IGNORECASE)
_RETRIES = 4


@dataclass
class Endpoint:
    model: str
    base_url: str | None
    key_env: str | None
    settings: dict[str, Any]
    structured: bool
    """Turned off when the server says that it has no structured output."""

    @cached_property
    def url(self) -> str:
        url = self.base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        if not re.match(r"https?://[^/\s]", url):
            raise OptionError("--base-url must start with http:// or https://, as in http://localhost:8080/v1")
        return url.rstrip("/")

    @cached_property
    def _key(self) -> str:
        """OpenAI's key does not go to another party's server unless the user names it."""
        if self.key_env and not os.environ.get(self.key_env):
            raise OptionError("--key-env takes the name of an environment variable, and none of that name is set")
        own = not self.base_url or urlsplit(self.url).hostname in _OWN_HOSTS
        key = os.environ.get(self.key_env or "OPENAI_API_KEY", "").strip() if self.key_env or own else ""
        if not (key.isascii() and key.isprintable()):
            raise OptionError("the key in the environment holds a line break or another character that no key has")
        return key

    @cached_property
    def _client(self) -> OpenAI:
        from openai import OpenAI

        return OpenAI(api_key=self._key or "none", base_url=self.url, max_retries=_RETRIES)

    def ask(self, prompt: str, schema: dict[str, Any]) -> Reply:
        import openai

        options, structured = dict(self.settings), self.structured
        if structured:
            shape = {"name": "estimate", "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            done = self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": prompt}], **options
            )
        except openai.APIStatusError as error:
            if structured and error.status_code in (400, 422, 500, 501) and _ABOUT_SCHEMAS.search(error.message):
                self.structured = False
                return self.ask(prompt, schema)
            advice = {
                401: "Put the key in OPENAI_API_KEY for OpenAI; for another server, name its variable with --key-env.",
                404: f"Does it have the model {shown(self.model)}, and does --base-url end as it should, often in /v1?",
            }
            raise self._stop(f"the server said: {error.message[:2000]}. {advice.get(error.status_code, '')}") from None
        except (openai.OpenAIError, ValueError) as error:
            raise self._stop(f"no reply from {urlsplit(self.url).hostname}: {error}") from None
        choices = getattr(done, "choices", None)
        if not isinstance(choices, list) or not choices or not hasattr(getattr(choices[0], "message", None), "refusal"):
            raise self._stop(f"the server's reply is not a chat completion: {str(done)[:2000]}")
        message = choices[0].message
        finish = "refusal" if message.refusal else choices[0].finish_reason
        return Reply(self._without_key(str(message.refusal or message.content or "")), finish)

    def _stop(self, cause: str) -> EndpointError:
        cause = printable(self._without_key(cause).strip())
        return EndpointError(f"{cause}\nThe replies so far are in the log: the same command goes on from there.")

    def _without_key(self, text: str) -> str:
        # A local server's stand-in key, such as `1`, could be part of an answer.
        return text.replace(self._key, "<key>") if len(self._key) >= 8 else text
