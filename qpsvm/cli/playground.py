"""`qpsvm playground`"""

from __future__ import annotations

import contextlib
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import DataOptions, FormOptions, any_given
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.live.session import Session


def playground(
    form_options: FormOptions,
    data_options: DataOptions,
    file: Annotated[
        Path | None, Argument(metavar="[DATA]", help="Rows of one or two features to start with.")
    ] = None,
    port: Annotated[
        int | None,
        Option("--port", metavar="N", min=0, max=65535, help="By default 8737, if that is free."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> Status:
    """Drag points in a browser, and watch the proved primal and dual follow.

    It prints its address, opens it, and serves it to this machine alone until Ctrl-C.

    \b
    Example:
      qpsvm playground examples/textbook.csv --form hard
    """
    from qpsvm.live.server import Server

    with Server.on(port, _session(file, form_options, data_options)) as server:
        print(server.address, flush=True)
        print("The playground is at this address. Press Ctrl-C to stop it.", file=sys.stderr)
        if not no_browser:  # in a thread, since a browser in the terminal returns only at its end
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
    return Status.YES


def _session(file: Path | None, form_options: FormOptions, data_options: DataOptions) -> Session:
    from qpsvm.data.files import read_table
    from qpsvm.live.session import Session
    from qpsvm.rendering.text import table

    form = form_options.formulation()
    if file is not None:
        rows = read_table(file, data_options.selection(), task=form.task)
        print(table(rows.facts()), file=sys.stderr)
        return Session.of(rows.dataset(), form)
    if any_given(data_options):
        raise InputError("An option on how to read the data needs a file. Give DATA.")
    return Session.of(None, form if any_given(form_options) else None)
