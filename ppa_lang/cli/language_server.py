"""A language server, over the same code as `lint` and `fmt`."""

import re
from importlib.metadata import version
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCRequest

from ppa_lang.api import specs as api
from ppa_lang.errors import PpaError
from ppa_lang.language.assistance import Assistant
from ppa_lang.language.diagnostics import Source, Span


class _Lifecycle(LanguageServerProtocol):
    """The protocol's rules for messages before `initialize` and after `shutdown`, which pygls does not keep."""

    is_initialized = is_shut_down = False

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        error: JsonRpcException | None = None
        if self.is_shut_down or (self.is_initialized and method == lsp.INITIALIZE):
            error = JsonRpcInvalidRequest()
        elif not self.is_initialized and method != lsp.INITIALIZE:
            error = JsonRpcServerNotInitialized()
        if error is None or method == lsp.EXIT:
            self.is_initialized |= method == lsp.INITIALIZE
            self.is_shut_down |= method == lsp.SHUTDOWN
            super().handle_message(message)
        elif isinstance(message, RPCRequest):
            self._send_response(message.id, error=error.to_response_error())


server = LanguageServer("ppa", version("ppa-lang"), lsp.TextDocumentSyncKind.Full, protocol_cls=_Lifecycle)
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def serve() -> int:
    """The exit status: 0 only if the client asked for a shutdown first."""
    server.start_io()
    assert isinstance(server.protocol, _Lifecycle)
    return 0 if server.protocol.is_shut_down else 1


class _Document:
    """Offsets count characters. A client counts in the units of the encoding that it agreed to."""

    def __init__(self, uri: str) -> None:
        self.typed = server.workspace.get_text_document(uri).source
        self.source = Source.of(uri, self.typed)
        self._mark = "\ufeff" if self.typed.startswith("\ufeff") else ""
        encoding = server.workspace.position_encoding or "utf-16"
        self._codec, self._size = _UNITS[getattr(encoding, "value", encoding)]

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self._position(span.start), self._position(span.end))

    def offset(self, position: lsp.Position) -> int:
        starts, text = self.source.line_starts, self.source.text
        if position.line >= len(starts):
            return len(text)
        mark = self._mark if position.line == 0 else ""
        line = mark + text[starts[position.line] :].partition("\n")[0]
        before = line.encode(self._codec, "replace")[: position.character * self._size].decode(self._codec, "ignore")
        return starts[position.line] + max(len(before) - len(mark), 0)

    def _position(self, offset: int) -> lsp.Position:
        line, column = self.source.position(offset)
        before = (self._mark if line == 1 else "") + self.source.text[offset - column + 1 : offset]
        return lsp.Position(line - 1, len(before.encode(self._codec, "replace")) // self._size)


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def publish(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    document = _Document(uri := params.text_document.uri)
    try:
        found = [
            lsp.Diagnostic(
                document.range(each.span),
                f"{each.message}\n{each.help}",
                lsp.DiagnosticSeverity[each.severity.title()],
                each.code,
                source="ppa",
            )
            for each in api.analyse(document.typed, uri)[1]
        ]
    except PpaError as error:
        found = [lsp.Diagnostic(document.range(Span(0, 0)), str(error), source="ppa")]
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found, params.text_document.version))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def forget(params: lsp.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["=", "("]))
def complete(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    document, kinds = _Document(params.text_document.uri), lsp.CompletionItemKind
    return [
        lsp.CompletionItem(word, kind=kinds.Keyword if kind == "keyword" else kinds.Variable, detail=kind)
        for word, kind in Assistant(document.source).completions(document.offset(params.position))
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    document = _Document(params.text_document.uri)
    if text := Assistant(document.source).hover(document.offset(params.position)):
        fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
        return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}ppa\n{text}\n{fence}"))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def define(params: lsp.DefinitionParams) -> lsp.Location | None:
    document = _Document(params.text_document.uri)
    span = Assistant(document.source).definition(document.offset(params.position))
    return lsp.Location(params.text_document.uri, document.range(span)) if span else None


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def lay_out(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    document = _Document(params.text_document.uri)
    try:
        text = api.format_spec(document.typed)
    except PpaError:
        return []
    if text == document.source.text:
        return []
    return [lsp.TextEdit(document.range(Span(0, len(document.source.text))), text)]
