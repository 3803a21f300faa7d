"""The Flask application: HTML pages, image files, and the conversion of errors to JSON responses."""

from http import HTTPStatus

import msgspec
from flask import Flask, Response, abort, render_template, request, send_file
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from kvqa_build.annotations.log import VERDICT_LABELS
from kvqa_build.domain.builtin import ANNOTATION_DIRECTORY
from kvqa_build.errors import KvqaError
from kvqa_build.web.app_state import AppState
from kvqa_build.web.routes import create_api_blueprint, create_json_response
from kvqa_build.web.security import SecurityPolicy

_MAX_REQUEST_BYTES = 100_000
# A key is the URL path and the title of a tab. Its value is the file name of the template and the script.
_PAGES_BY_TAB = {"browse": "browse", "review": "review", "paraphrase": "paraphrase", "pictures": "images"}


def create_app(state: AppState, security_policy: SecurityPolicy) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.before_request(security_policy.authorize_request)
    app.after_request(security_policy.add_security_headers)
    app.register_blueprint(create_api_blueprint(state))
    app.jinja_env.globals |= {
        "dataset_name": state.root.name,
        "read_guidelines": _read_guidelines,
        "tabs": list(_PAGES_BY_TAB),
        "verdict_labels": VERDICT_LABELS,
    }

    @app.get("/")
    @app.get("/<any(review, paraphrase, pictures):tab>")
    def render_page(tab: str = "browse") -> str:
        page = _PAGES_BY_TAB[tab]
        return render_template(f"{page}.html", page=page, current_tab=tab, dataset=state.dataset_view)

    @app.get("/image")
    def get_image() -> Response:
        image_id = request.args.get("id", "")
        if not (image_file := state.dataset_view.image_browser.open_image_file(image_id)):
            abort(HTTPStatus.NOT_FOUND, f"the dataset has no file for the image id {image_id!r}")
        content, media_type = image_file
        return send_file(content, media_type)

    @app.get("/favicon.ico")
    def get_empty_favicon() -> Response:
        return Response(status=HTTPStatus.NO_CONTENT)

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> Response:
        return create_json_response({"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR)

    @app.errorhandler(KvqaError)
    @app.errorhandler(msgspec.DecodeError)
    @app.errorhandler(UnicodeDecodeError)
    def handle_invalid_input(error: Exception) -> Response:
        return create_json_response({"error": str(error)}, HTTPStatus.BAD_REQUEST)

    @app.errorhandler(OSError)
    def handle_os_error(error: OSError) -> Response:
        message = f"{error.filename or state.root}: {error.strerror}"
        return create_json_response({"error": message}, HTTPStatus.INTERNAL_SERVER_ERROR)

    return app


def _read_guidelines(task_name: str) -> Markup:
    """The HTML needs no escaping, because it is installed with kvqa-build and does not come from the dataset."""
    return Markup((ANNOTATION_DIRECTORY / f"{task_name}.html").read_text("utf-8"))
