"""The page and the requests that it makes. Each change answers with the whole new state."""

from threading import Lock
from typing import Any

from flask import Flask, abort, g, request
from flask.typing import ResponseReturnValue
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from werkzeug.exceptions import HTTPException, NotFound

from wsne_dgl.errors import InputError
from wsne_dgl.interview.page import views
from wsne_dgl.interview.page.guard import guard
from wsne_dgl.interview.page.refit import Refit
from wsne_dgl.interview.page.sitting import Sitting

MAX_REQUEST_BYTES = 65_536
MAX_NAME_LENGTH = 200
TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("wsne_dgl.interview.page", "browser"), PackageLoader("wsne_dgl", "report")]),
    autoescape=True,
    undefined=StrictUndefined,
)


def create_app(sitting: Sitting, refit: Refit, token: str, turn: Lock) -> Flask:
    """Requests hold `turn` while they use the sitting."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app, token)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(InputError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": f"Nothing was saved: {error}"}, 500))

    @app.get("/")
    def page() -> ResponseReturnValue:
        title = sitting.folder.resolve().name
        return TEMPLATES.get_template("ask.html").render(title=title, nonce=g.nonce, name_length=MAX_NAME_LENGTH)

    @app.get("/api/<view>")
    def look(view: str) -> ResponseReturnValue:
        with turn:
            sitting.refresh()
            return _look(sitting, refit, view)

    @app.post("/api/<action>")
    def act(action: str) -> ResponseReturnValue:
        with turn:
            sitting.refresh()
            extra = _act(sitting, refit, action)
            return _look(sitting, refit, "state") | extra

    return app


def _look(sitting: Sitting, refit: Refit, view: str) -> dict[str, Any]:
    asked = request.args
    match view:
        case "state":
            return views.state(sitting) | {"refit": refit.status(), "folder": str(sitting.folder)}
        case "refit":
            return refit.status()
        case "members":
            cluster, start = asked.get("cluster", type=int), max(0, asked.get("start", 0, type=int))
            doubtful_first = asked.get("order") == "doubtful"
            return views.members(sitting, cluster, asked.get("query", ""), doubtful_first=doubtful_first, start=start)
        case "destinations":
            node = _node(sitting, asked.get("node", type=int))
            return {"clusters": views.destinations(sitting, node, asked.get("query", ""))}
        case _:
            raise NotFound


def _act(sitting: Sitting, refit: Refit, action: str) -> dict[str, Any]:
    """Returns what there is to say beside the state."""
    if action == "stop-refit":
        refit.stop()
        return {}
    if refit.is_running:
        abort(409, "A refit is under way.")
    if _field("opening", str) != sitting.opening:
        abort(409, "The run changed since this page was drawn, so that was not recorded. Here it is afresh.")
    match action:
        case "answer":
            first, second = _node(sitting, _field("first", int)), _node(sitting, _field("second", int))
            sitting.answer(first, second, _field("verdict", str))
        case "undo":
            if _field("answers", int) != sitting.n_answers:
                abort(409, "There are newer answers from another tab, so nothing was undone.")
            sitting.undo()
        case "move":
            sitting.move(_node(sitting, _field("node", int)), _field("cluster", int))
        case "expel":
            sitting.expel(_node(sitting, _field("node", int)))
        case "name":
            name = " ".join(_field("name", str).split())[:MAX_NAME_LENGTH]
            sitting.rename(_field("cluster", int), name.encode(errors="replace").decode())  # a cut emoji is not text
        case "grain":
            sitting.set_grain(_field("grain", str))
        case "finish":
            refit.stop()
            return {"copies": sitting.save()}
        case "refit":
            sitting.save()  # the refit keeps the numbers of the run that it replaces
            refit.start()
        case _:
            raise NotFound
    return {}


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) is not kind:
        abort(400, f"Expected {name!r} as {kind.__name__}.")
    return body[name]


def _node(sitting: Sitting, position: int | None) -> int:
    if position is None or not 0 <= position < len(sitting.interview.node_ids_):
        abort(400, f"There is no node {position}.")
    return position
