"""Write commands.md from the commands' own help: python -m docs.commands"""

from collections import Counter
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


def commands(group: Any, name: str) -> Iterator[tuple[str, Any]]:
    for child_name, child in group.commands.items():
        if hasattr(child, "commands"):
            yield from commands(child, f"{name} {child_name}")
        else:
            yield f"{name} {child_name}", child


def lines(command: Any) -> dict[str, str]:
    """Each parameter's line, with its longest name."""
    found = {}
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            label = parameter.name.upper() + ("..." if parameter.nargs < 0 else "")
        else:
            value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
            label = ", ".join(parameter.opts) + value + ("..." if parameter.multiple else "")
        default = f" Default: {parameter.default}." if parameter.default else ""
        if parameter.name != "collection":
            found[f"- `{label}`: {parameter.help}{default}\n"] = max(parameter.opts, key=len)
    return found


def page() -> str:
    named = dict(commands(get_command(app), "rarefind"))
    uses = Counter(line for command in named.values() for line in lines(command))
    shared = [line for line, count in uses.items() if count > 1 and line.startswith("- `--")]
    parts = [INTRODUCTION, "## Shared options\n", "".join(shared)]
    for name, command in named.items():
        own = "".join(line for line in lines(command) if line not in shared)
        also = ", ".join(f"`{option}`" for line, option in lines(command).items() if line in shared)
        parts += [f"## {name}\n", command.help + (f" Takes {also}.\n" if also else "\n"), own]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
