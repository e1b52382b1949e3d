"""Write commands.md from the commands' own help: python -m docs.commands"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from rarefind.cli import app

PAGE = Path(__file__).parent / "reference" / "commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by `python -m docs.commands`. Change the commands' help, not this page. -->

Every command takes `--collection PATH` (or `-c`, or `RAREFIND_COLLECTION`). Without it, the
collection is `rarefind/default.rarefind` in your data folder, and `rarefind status` says where.
Only `serve`, `index` and `import` make a collection.

Results go to stdout and progress to stderr. Down a pipe there is no progress bar, and hits are
one path a line; an image with no path, or with a line break in it, is given by its id unless you
pass `--null`. A mistake gets one line on stderr and exit code 1, or 2 for a wrong option.
`NO_COLOR` turns colour off, `rarefind --install-completion` sets up your shell, and
`rarefind --version` prints the version.
"""


def sections(command: Any, name: str) -> Iterator[str]:
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {child_name}")
    if hasattr(command, "commands"):
        return
    rows = []
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            label = parameter.name.upper() + ("..." if parameter.nargs < 0 else "")
        else:
            value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
            label = ", ".join(parameter.opts) + value + ("..." if parameter.multiple else "")
        default = f" Default: {parameter.default}." if parameter.default else ""
        if parameter.name != "collection":
            rows.append(f"| `{label}` | {(parameter.help or '').replace('|', '/')}{default} |\n")
    table = f"\n| argument | meaning |\n| --- | --- |\n{''.join(rows)}" if rows else ""
    yield f"\n## {name}\n\n{command.help}\n{table}"


def page() -> str:
    return INTRODUCTION + "".join(sections(get_command(app), "rarefind"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
