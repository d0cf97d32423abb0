"""Who may talk to the page. Any site open in the user's browser can send requests to 127.0.0.1, as can other users."""

import secrets

from flask import Flask, Response, abort, g, request

HOST = "127.0.0.1"
LOCAL_NAMES = (HOST, "localhost")
POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}


def guard(app: Flask, token: str) -> None:
    """Make `app` refuse a request without the token, or for another host, or from another origin."""

    @app.before_request
    def refuse_strangers() -> None:
        g.nonce = secrets.token_urlsafe(16)
        # Any port will do, so that the page works through an SSH tunnel.
        if request.host.partition(":")[0] not in LOCAL_NAMES:
            abort(403, f"This page answers only at {HOST}.")
        own_origin = f"http://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "This page answers no other site.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that `wsne ask` printed, with its token.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS | {"Content-Security-Policy": POLICY.format(nonce=g.nonce)})
        return response
