"""XMP sidecars that carry concepts as keywords, for photo managers."""

import errno
import io
import os
import re
from collections.abc import Iterable
from typing import NamedTuple, cast
from xml.dom.minidom import Document, Element, Text
from xml.parsers.expat import ExpatError

from defusedxml.minidom import parse

from rarefind.errors import InvalidInputError
from rarefind.media.sources import open_file, stamp_of
from rarefind.media.xmp import MAX_SIDECAR_BYTES

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EMPTY = f"""\
<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="rarefind">
 <rdf:RDF xmlns:rdf="{_RDF}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


class _KeywordList(NamedTuple):
    namespace: str
    prefix: str
    name: str
    container: str
    separator: str | None
    """Between the levels of a keyword. A flat list has none, and holds the last level."""

    def spelled(self, levels: list[str]) -> str:
        return self.separator.join(levels) if self.separator else levels[-1]


_LISTS = (
    _KeywordList("http://www.digikam.org/ns/1.0/", "digiKam", "TagsList", "Seq", "/"),
    _KeywordList("http://ns.adobe.com/lightroom/1.0/", "lr", "hierarchicalSubject", "Bag", "|"),
    _KeywordList("http://purl.org/dc/elements/1.1/", "dc", "subject", "Bag", None),
)


def sidecar_name(picture: str, *, short: bool) -> str:
    """a.jpg.xmp, or a.xmp."""
    return f"{os.path.splitext(picture)[0] if short else picture}.xmp"


def existing_sidecar(picture: str, *, short: bool) -> bytes | None:
    """What the sidecar beside a picture holds: the one with this kind of name, or the other."""
    if stamp_of(picture) is None:  # Then its sidecar cannot be seen either.
        raise FileNotFoundError(errno.ENOENT, "it is offline or gone")
    for stem in (sidecar_name(picture, short=kind)[:-3] for kind in (short, not short)):
        for path in (stem + "xmp", stem + "XMP"):
            if stamp := stamp_of(path):
                if stamp[0] > MAX_SIDECAR_BYTES:
                    raise InvalidInputError(f"is larger than {MAX_SIDECAR_BYTES // 10**6} MB")
                with open_file(path) as file:
                    return file.read()
    return None


def with_keywords(sidecar: bytes | None, keywords: Iterable[str]) -> bytes:
    """All that a sidecar holds, and these keywords in each of the lists.

    digiKam reads only the first list that has any, so a new list also takes the others' keywords.
    """
    document = _parsed((sidecar or b"").rstrip(b"\0") or _EMPTY)
    added = [_NOT_IN_XML.sub(" ", keyword) for keyword in sorted(keywords)]
    known = _all_keywords(document)
    for each in _LISTS:
        present = _items(document, each)
        wanted = added if present else [*map(each.spelled, known), *added]
        container = _container(document, each)
        for keyword in dict.fromkeys(wanted):
            if keyword not in present:
                _append(container, "li").appendChild(document.createTextNode(keyword))
    return "".join(node.toxml() + "\n" for node in document.childNodes).encode()


def _parsed(sidecar: bytes) -> Document:
    try:
        document: Document = parse(io.BytesIO(sidecar))
    except (ExpatError, ValueError, LookupError) as error:
        raise InvalidInputError(f"is damaged ({error})") from None
    if not document.getElementsByTagNameNS(_RDF, "RDF"):
        raise InvalidInputError("is not XMP")
    return document


def _children(parent: Element, namespace: str, *names: str) -> list[Element]:
    elements = (node for node in parent.childNodes if isinstance(node, Element))
    return [e for e in elements if e.namespaceURI == namespace and e.localName in names]


def _descriptions(document: Document) -> list[Element]:
    """Those of the picture itself. Others lie deeper, and are of a face or an ingredient."""
    return _children(document.getElementsByTagNameNS(_RDF, "RDF")[0], _RDF, "Description")


def _containers(document: Document, of: _KeywordList) -> list[Element]:
    properties = [p for d in _descriptions(document) for p in _children(d, of.namespace, of.name)]
    containers = [c for each in properties for c in _children(each, _RDF, "Bag", "Seq")]
    as_attribute = any(d.hasAttributeNS(of.namespace, of.name) for d in _descriptions(document))
    if as_attribute or len(containers) < len(properties):
        raise InvalidInputError(f"has a {of.prefix}:{of.name} that is not a list")
    return containers


def _items(document: Document, of: _KeywordList) -> list[str]:
    items = (item for each in _containers(document, of) for item in _children(each, _RDF, "li"))
    texts = ("".join(n.data for n in item.childNodes if isinstance(n, Text)) for item in items)
    return list(filter(None, texts))


def _all_keywords(document: Document) -> list[list[str]]:
    """The levels of each. A flat keyword counts unless it is a level of another."""
    *nested, flat = _LISTS
    paths = [item.split(each.separator) for each in nested for item in _items(document, each)]
    levels = {level for path in paths for level in path}
    return paths + [[item] for item in _items(document, flat) if item not in levels]


def _container(document: Document, of: _KeywordList) -> Element:
    if containers := _containers(document, of):
        return containers[0]
    descriptions = _descriptions(document)
    description = _append(document.getElementsByTagNameNS(_RDF, "RDF")[0], "Description")
    description.setAttribute("xmlns:rdf", _RDF)
    description.setAttribute(f"xmlns:{of.prefix}", of.namespace)
    # All descriptions in one packet must be about the same thing.
    about = descriptions[0].getAttributeNS(_RDF, "about") if descriptions else ""
    description.setAttributeNS(_RDF, "rdf:about", about)
    holder = document.createElementNS(of.namespace, f"{of.prefix}:{of.name}")
    description.appendChild(holder)
    container = document.createElementNS(_RDF, f"rdf:{of.container}")
    holder.appendChild(container)
    return container


def _append(parent: Element, name: str) -> Element:
    """Add an element of RDF to another, under the prefix that this document uses."""
    document = cast(Document, parent.ownerDocument)
    child = document.createElementNS(_RDF, f"{parent.prefix}:{name}" if parent.prefix else name)
    parent.appendChild(child)
    parent.appendChild(document.createTextNode("\n"))
    return child
