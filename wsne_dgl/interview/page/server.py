"""Serving the page to this machine alone."""

import secrets
import socket
from pathlib import Path
from threading import Lock
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server

from wsne_dgl.errors import InputError
from wsne_dgl.interview.page.app import create_app
from wsne_dgl.interview.page.guard import HOST
from wsne_dgl.interview.page.refit import Refit
from wsne_dgl.interview.page.sitting import Sitting
from wsne_dgl.runs.folder import is_replaceable


class _Quiet(WSGIRequestHandler):
    """A log of requests would bury the address, and repeat its token."""

    def log_request(self, *_: Any) -> None:
        pass


class PageServer:
    """The page for a run folder. `refit_command` fits that run again. Port 0 is any that is free."""

    def __init__(self, folder: Path, refit_command: list[str], port: int = 0) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"the port must be from 0 to 65535, found {port}")
        self.sitting = Sitting(folder)
        if not is_replaceable(folder):
            raise InputError(
                f"{folder} is a mount or holds the working folder, so it cannot be saved: start outside it"
            )
        self._refit, self._turn = Refit(folder, refit_command), Lock()
        token = secrets.token_urlsafe(24)
        self.app = create_app(self.sitting, self._refit, token, self._turn)
        # Werkzeug would exit on a port that is taken, where this raises an error that names it.
        with socket.create_server((HOST, port)) as listener:
            port = listener.getsockname()[1]
            self._server = make_server(
                HOST, port, self.app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
        self.address = f"http://{HOST}:{port}/?token={token}"

    def serve(self) -> None:
        """Until Ctrl-C, or `stop` from another thread."""
        self._server.serve_forever()

    def stop(self) -> None:
        self._server.shutdown()

    def close(self) -> list[str]:
        """End any refit and save the clusters. Returns the copies made of tables that the user had edited."""
        self._server.server_close()
        with self._turn:
            self._refit.close()
            return self.sitting.save()
