"""`ppa lsp`, through a client on its standard input and output."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

import ppa_lang as ppa

URI = "file:///s.ppa"
TEXT = 'split "😀é" { y, n }\r\nsplit  b { y, n }\r\ntarget t: probability within b=y\r\ntree m: "😀é" > bb\r\n'


async def converse():
    client, published, document = LanguageClient("test", "1"), asyncio.Queue(), lsp.TextDocumentIdentifier(URI)
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params.diagnostics))
    await client.start_io(sys.executable, "-c", "from ppa_lang.cli.main import main; main()", "lsp")
    try:
        await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
        client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "ppa", 1, TEXT)))
        (found,) = await published.get()
        # The emoji is two UTF-16 units.
        assert (found.code, str(found.range)) == ("E201", "3:16-3:18")

        change = lsp.TextDocumentContentChangeWholeDocument(TEXT.replace("bb", "b"))
        client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(2, URI), [change])
        )
        assert not await published.get()

        def at(kind, line, character):
            return kind(text_document=document, position=lsp.Position(line, character))

        assert str((await client.text_document_definition_async(at(lsp.DefinitionParams, 3, 16))).range) == "1:7-1:8"
        assert str((await client.text_document_definition_async(at(lsp.DefinitionParams, 3, 9))).range) == "0:6-0:11"
        assert (
            "split  b { y, n }" in (await client.text_document_hover_async(at(lsp.HoverParams, 2, 29))).contents.value
        )
        for place, wanted in [
            ((3, 16), {'"😀é"', "b"}),
            ((2, 31), {"y", "n"}),
            ((2, 12), {"probability"}),
            ((4, 0), {"lattice"}),
        ]:
            assert wanted <= {
                each.label for each in await client.text_document_completion_async(at(lsp.CompletionParams, *place))
            }
        (edit,) = await client.text_document_formatting_async(
            lsp.DocumentFormattingParams(document, lsp.FormattingOptions(2, True))
        )
        assert (str(edit.range), edit.new_text.splitlines()[1]) == ("0:0-4:0", "split b { y, n }")
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()


def test_what_an_editor_asks():
    asyncio.run(asyncio.wait_for(converse(), 60))


def exchange(*methods: str) -> tuple[int, list[int | None]]:
    """The server's exit status, and the error code of each response."""
    about = {"textDocument": {"uri": URI}, "position": {"line": 0, "character": 0}}
    parameters = {"initialize": {"capabilities": {}, "processId": None}, "textDocument/hover": about}
    sent = b""
    for number, method in enumerate(methods):
        message = {"jsonrpc": "2.0", "method": method} | ({} if method == "exit" else {"id": number})
        body = json.dumps(message | ({"params": parameters[method]} if method in parameters else {})).encode()
        sent += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    done = subprocess.run([sys.executable, "-m", "ppa_lang", "lsp"], input=sent, capture_output=True, timeout=60)
    answers = [json.loads(each.partition(b"\r\n\r\n")[2]) for each in done.stdout.split(b"Content-Length")[1:]]
    return done.returncode, [each.get("error", {}).get("code") for each in answers]


@pytest.mark.parametrize(
    ("methods", "status", "codes"),
    [
        (["initialize", "shutdown", "exit"], 0, [None, None]),
        (["initialize", "exit"], 1, [None]),
        (["textDocument/hover", "shutdown", "exit"], 1, [-32002, -32002]),
        (["initialize", "initialize", "shutdown", "textDocument/hover", "exit"], 0, [None, -32600, None, -32600]),
    ],
)
def test_the_lifecycle_follows_the_protocol(methods, status, codes):
    assert exchange(*methods) == (status, codes)


def test_the_extension_knows_how_comments_start():
    folder = Path(__file__).parents[2] / "editors/vscode"
    (language,) = json.loads((folder / "package.json").read_text())["contributes"]["languages"]
    start = json.loads((folder / language["configuration"]).read_text())["comments"]["lineComment"]
    assert list(ppa.parse(f"{start} target a: probability\ntarget b: probability").targets) == ["b"]
