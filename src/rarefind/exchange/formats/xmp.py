"""XMP sidecars that carry concepts as keywords, for photo managers."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from rarefind.errors import ConflictError
from rarefind.exchange.formats.folders import safe_name
from rarefind.exchange.formats.writing import new_file, writing

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PACKET = """\
<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="rarefind">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject>
    <rdf:Bag>
{items}
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""


def sidecar(keywords: Iterable[str]) -> bytes:
    words = (escape(_NOT_IN_XML.sub(" ", keyword)) for keyword in sorted(keywords))
    return _PACKET.format(items="\n".join(f"     <rdf:li>{w}</rdf:li>" for w in words)).encode()


def write_sidecars(
    keywords: Mapping[str, set[str]], roots: Sequence[str], folder: Path, *, short_names: bool
) -> tuple[int, int]:
    """Write a sidecar for each picture path into a mirror of the indexed folders, `roots`.

    It is named a.jpg.xmp, or a.xmp with `short_names`. Counts the sidecars, and the new ones.
    """
    merged: dict[Path, set[str]] = {}
    for path, words in keywords.items():
        name = os.path.splitext(path)[0] if short_names else path
        merged.setdefault(folder / f"{_mirrored(name, roots)}.xmp", set()).update(words)
    contents = {target: sidecar(words) for target, words in merged.items()}
    with writing(folder):
        present = {target for target in contents if os.path.lexists(target)}
        for target in present:
            if not target.is_file() or target.read_bytes() != contents[target]:
                raise ConflictError(
                    f"{target} exists with other content, so nothing was written. Choose an "
                    "empty folder; --tags puts the keywords of all concepts into one sidecar."
                )
    for target in contents.keys() - present:
        with new_file(target) as file:
            file.write(contents[target])
    return len(contents), len(contents) - len(present)


def _mirrored(path: str, roots: Sequence[str]) -> Path:
    """A path from its indexed folder's name down; all of it, if that name is not the only one."""
    root = next((root for root in roots if path.startswith(root)), None)
    if root is not None and sum(Path(other).name == Path(root).name for other in roots) == 1:
        path = path[max(0, len(root) - len(Path(root).name) - 1) :]
    first, *others = [part for part in Path(path).parts if part not in (os.sep, "..")]
    return Path(safe_name(first), *others)
