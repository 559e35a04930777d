"""`ppa lsp`, through a client on its standard input and output."""

import asyncio
import sys

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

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
