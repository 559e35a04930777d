"""The example studies, which are installed with the package."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from ppa_lang.errors import FileError, OptionError
from ppa_lang.text import listed, printable, shown


class Example(NamedTuple):
    """The paths of an example's files, in the order in which `check` takes them.

    >>> spec, estimates = ppa.example("tennis")
    >>> spec.name, estimates.name
    ('tennis.ppa', 'estimates.csv')
    """

    spec: Path
    estimates: Path


def example(name: str) -> Example:
    """Gives the paths of an example study: "duel", "forecasts", "opinion", "tennis" or "us_income".

    >>> ppa.check(*ppa.example("us_income")).verdict
    'inconsistent'
    """
    folders = _folders()
    if name not in folders:
        raise OptionError(f"there is no example {shown(str(name))}. There are {listed([*map(shown, folders)])}.")
    return Example(folders[name] / f"{name}.ppa", folders[name] / "estimates.csv")


def copy_examples(destination: str) -> list[str]:
    """Returns the examples' names. A file that the user has changed stops the copy before anything is written."""
    folders = _folders()
    contents = {
        Path(destination, name, file.name): file.read_bytes()
        for name, folder in folders.items()
        for file in folder.iterdir()
    }
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise FileError(f"{printable(str(path))}: it exists and differs from the example. Choose another folder.")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return list(folders)


def _folders() -> dict[str, Path]:
    folders = sorted(Path(str(each)) for each in files("ppa_lang.specs").iterdir() if each.is_dir())
    return {each.name: each for each in folders if not each.name.startswith("_")}
