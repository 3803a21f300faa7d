"""The JSON API that the scripts in `static/` call."""

from http import HTTPStatus
from typing import TypeVar

import msgspec
from flask import Blueprint, Response, abort, request

from kvqa_build.annotations.image_verdicts import ImageVerdict
from kvqa_build.web.app_state import AppState
from kvqa_build.web.paraphrases import ParaphraseRequest
from kvqa_build.web.search import QuestionFilters
from kvqa_build.web.verdicts import VerdictRequest

Body = TypeVar("Body")


def create_json_response(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


def create_api_blueprint(state: AppState) -> Blueprint:
    api = Blueprint("api", __name__, url_prefix="/api")

    def decode_write_request(body_type: type[Body]) -> Body:
        """Return the request body. Abort if the dataset directory is read-only."""
        if state.is_read_only:
            abort(HTTPStatus.FORBIDDEN, "the dataset directory is read-only; serve a writable copy instead")
        return msgspec.json.decode(request.get_data(), type=body_type)

    @api.get("/status")
    def get_status() -> Response:
        return create_json_response(state.get_status())

    @api.post("/refresh")
    def refresh_dataset() -> Response:
        state.refresh_dataset_view()
        return get_status()

    @api.get("/questions")
    def list_questions() -> Response:
        parameters = {name: value for name, value in request.args.items() if value}
        filters = msgspec.convert(parameters, QuestionFilters, strict=False)
        page_number = request.args.get("page", default=1, type=int)
        with state.lock_dataset_view() as view:
            return create_json_response(view.search.list_questions(filters, page_number, _get_reviewer_name()))

    @api.get("/review")
    def get_sample_question() -> Response:
        sample_rank = request.args.get("sample_rank", type=int)
        with state.lock_dataset_view() as view:
            return create_json_response(view.review.get_sample_question(_get_reviewer_name(), sample_rank))

    @api.post("/verdicts")
    def save_question_verdict() -> Response:
        verdict_request = decode_write_request(VerdictRequest)
        with state.lock_dataset_view() as view:
            return create_json_response(view.review.save_verdict(verdict_request))

    @api.get("/wordings")
    def list_wordings() -> Response:
        return create_json_response(state.dataset_view.paraphrase_editor.list_wordings())

    @api.post("/paraphrases")
    def add_paraphrase() -> Response:
        paraphrase_request = decode_write_request(ParaphraseRequest)
        with state.lock_dataset_view() as view:
            view.paraphrase_editor.add_paraphrase(paraphrase_request)
        return list_wordings()

    @api.post("/withdrawals")
    def withdraw_paraphrase() -> Response:
        state.dataset_view.paraphrase_editor.withdraw_paraphrase(decode_write_request(ParaphraseRequest))
        return list_wordings()

    @api.get("/images")
    def list_illegible_images() -> Response:
        page_number = request.args.get("page", type=int)
        with state.lock_dataset_view() as view:
            return create_json_response(view.image_browser.list_illegible_images(page_number))

    @api.post("/image-verdicts")
    def save_image_verdict() -> Response:
        verdict = decode_write_request(ImageVerdict)
        state.dataset_view.image_browser.save_verdict(verdict)
        return create_json_response(verdict)

    return api


def _get_reviewer_name() -> str:
    return request.args.get("reviewer", "")
