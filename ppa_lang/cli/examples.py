"""Copies the example specs out of the installed package."""

from importlib.resources import files
from pathlib import Path

from ppa_lang.errors import FileError
from ppa_lang.text import printable


def copy_examples(folder: str) -> list[str]:
    """Returns the examples' names. A file that the user has changed stops the copy before anything is written."""
    package = files("ppa_lang.specs")
    examples = sorted(
        (each for each in package.iterdir() if each.is_dir() and each.name[0] != "_"), key=lambda each: each.name
    )
    contents = {Path(folder, each.name, file.name): file.read_bytes() for each in examples for file in each.iterdir()}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise FileError(f"{printable(str(path))}: it exists and differs from the example. Choose another folder.")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return [each.name for each in examples]
