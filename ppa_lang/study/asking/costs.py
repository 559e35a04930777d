"""What requests cost, and a budget that none may take past its end."""

import json
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ppa_lang.study.asking.completions import BLOCKED, Reply, Tokens
from ppa_lang.study.asking.requests import Request

_CHARACTERS_A_TOKEN = 4
_TOKENS_A_FIGURE = 10
_LONGER = 2
"""With no limit of its own, a reply is expected to be at most so many times the longest so far."""


class Price(NamedTuple):
    """Of a million tokens."""

    read: float
    written: float

    def of(self, tokens: Tokens) -> float:
        return (self.read * tokens.read + self.written * tokens.written) / 1e6


def total(tokens: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(Tokens(), *tokens)))


def tokens_of(request: Request, reply: Reply) -> Tokens:
    """As the server counted them, else by the length of the text. A prompt that it turned away costs nothing."""
    if reply.finish == BLOCKED and not reply.tokens:
        return Tokens()
    return reply.tokens or Tokens(_read(request), len(reply.text) // _CHARACTERS_A_TOKEN)


def expected(request: Request, usual: float | None) -> Tokens:
    """`usual` is the length of the model's replies so far."""
    guess = 1 if request.prompt.by_letter else _TOKENS_A_FIGURE * len(request.prompt.question.keys)
    return Tokens(_read(request), round(guess if usual is None else usual))


def _read(request: Request) -> int:
    return (len(request.prompt.text) + len(request.respondent.settings.get("system", ""))) // _CHARACTERS_A_TOKEN


class Budget:
    """A request sets aside the most that it could cost, and gives back what it did not."""

    def __init__(self, limit: float | None, prices: Mapping[str, Price]) -> None:
        self._limit, self._prices, self._changed = limit, prices, threading.Condition()
        self._spent, self._set_aside, self._longest = 0.0, list[float](), dict[str, Tokens]()

    @property
    def is_overdrawn(self) -> bool:
        """Replies that broke off have used up what was set aside for their requests."""
        return self._limit is not None and self._spent + sum(self._set_aside) > self._limit

    def set_aside(self, request: Request) -> float | None:
        """None if the budget has no room for it, even once the requests in flight have ended."""
        if self._limit is None:
            return 0.0
        with self._changed:
            while self._spent + sum(self._set_aside) + (most := self._most(request)) > self._limit:
                if not self._set_aside:
                    return None
                self._changed.wait()
            self._set_aside.append(most)
            return most

    def shortfall(self, request: Request) -> str:
        return f"the study has cost {self._spent:.4g}, and the next request could cost up to {self._most(request):.4g}"

    def give_back(self, amount: float) -> None:
        if self._limit is not None:
            with self._changed:
                self._set_aside.remove(amount)
                self._changed.notify_all()

    def charge(self, request: Request, reply: Reply) -> None:
        if self._limit is not None:
            model, tokens = request.respondent.model, tokens_of(request, reply)
            with self._changed:
                self._spent += self._prices[model].of(tokens)
                self._longest[model] = Tokens(*map(max, tokens, self._longest.get(model, tokens)))

    def _most(self, request: Request) -> float:
        """A token has at least one byte."""
        longest = self._longest.get(request.respondent.model, Tokens())
        read = max(len(json.dumps(request.body(), ensure_ascii=False).encode()), longest.read)
        written = request.most_tokens or _LONGER * max(longest.written, expected(request, None).written)
        return self._prices[request.respondent.model].of(Tokens(read, max(written, longest.written)))
