"""The command that opens the page."""

import socket
import threading
import webbrowser
from typing import Annotated

import typer

from rarefind.cli.common import CollectionOption, EncoderOption, creating_collection, say


def serve(
    folders: Annotated[
        list[str] | None,
        typer.Argument(help="Folders or URLs to index. With none, those so far, or the page asks."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The default is 8377, or the next that is free."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name for this server, such as a proxy's."),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="RAREFIND_TOKEN", help="What users sign in with. The default is random."
        ),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the links.")] = False,
    encoder: EncoderOption = None,
    collection: CollectionOption = None,
) -> None:
    """Open the page, and index in the background, now and as files arrive."""
    from rarefind.indexing.run import Sources
    from rarefind.web import server
    from rarefind.web.security import Access, is_loopback

    access = Access(token, host, allow_host or ())
    sources = Sources.find(folders or ())  # First, so that a typo creates nothing.
    with server.listen(host, port) as listener, creating_collection(collection, encoder) as photos:
        say(f"Serving {photos.path}. Press Ctrl-C here to stop.")
        say(f"Your own link, which works once: {server.address(listener, access.new_ticket())}")
        say("The link to share, with which nobody can add folders, import or restore:")
        print(server.address(listener, access.token), flush=True)
        if not is_loopback(host):
            say(f"For others: {server.address(listener, access.token, socket.gethostname())}")
            say("The connection is not encrypted. Beyond a trusted network, use SSH or a proxy.")
        if not no_browser:
            link = server.address(listener, access.new_ticket())
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        named = [*sources.folders, *sources.files]
        photos.close()  # The server opens its own, and may move the folder.
        server.Server(photos.path, access, named or None).run(listener)
