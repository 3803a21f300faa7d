"""A loopback server that imitates the responses and errors of OpenAI's chat completions API."""

import base64
import io
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from PIL import Image

from tests.support.http_server import LoopbackServer

API_KEY = "sk-invented-0123456789"
VISION_MODEL = "vision"
TEXT_MODEL = "text-only"  # rejects images
REASONING_MODEL = "reasoning"  # rejects `max_tokens` and `temperature`


def make_completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish_reason}
    return 200, json.dumps({"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice]}).encode(), {}


def make_api_error(status, message, code=None, headers=None):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return status, json.dumps({"error": error}).encode(), headers or {}


class ChatServer(LoopbackServer):
    """Responds to a valid request with the next of `scripted_responses`, or else with the text `answer(request)`.

    A response is a tuple of status, body and headers. None closes the connection without a response.
    """

    def __init__(self):
        super().__init__(_ChatHandler, "/v1")
        self.shutdown_event = threading.Event()
        self.scripted_responses = []
        self.generate_answer = lambda request: "Maybe."
        self.requests = []  # the JSON of each authorized request, with its decoded message content
        self.connection_count = 0

    def __exit__(self, *_):
        self.shutdown_event.set()
        super().__exit__()

    def build_response(self, target, headers, payload):
        if urlsplit(target).path != "/v1/chat/completions":  # A proxy receives an absolute URL as the target.
            return 404, b'{"detail": "Not Found"}', {}
        if (key := headers.get("Authorization", "").removeprefix("Bearer ")) != API_KEY:
            return make_api_error(401, f"Incorrect API key provided: {key[:3]}***{key[-8:]}.", "invalid_api_key")
        assert headers["Content-Type"] == "application/json"
        model = payload["model"]
        (message,) = payload["messages"]
        request = payload | _decode_content(message["content"])
        self.requests.append(request)
        if model not in (VISION_MODEL, TEXT_MODEL, REASONING_MODEL):
            return make_api_error(404, f"The model `{model}` does not exist.", "model_not_found")
        if model == TEXT_MODEL and request["image"]:
            return make_api_error(400, "Invalid content type. image_url is only supported by certain models.")
        if model == REASONING_MODEL and "max_tokens" in request:
            return make_api_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if model == REASONING_MODEL and "temperature" in request:
            return make_api_error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return (
            self.scripted_responses.pop(0)
            if self.scripted_responses
            else make_completion(self.generate_answer(request))
        )


def _decode_content(content):
    if isinstance(content, str):
        return {"text": content, "image": None}
    parts_by_type = {part["type"]: part[part["type"]] for part in content}
    data_url_prefix, encoded_image = parts_by_type["image_url"]["url"].split(",")
    image = Image.open(io.BytesIO(base64.b64decode(encoded_image, validate=True)))
    assert data_url_prefix == f"data:{image.get_format_mimetype()};base64"
    return {"text": parts_by_type["text"], "image": image}


class _ChatHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connection_count += 1
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.build_response(self.path, self.headers, payload)
        if response is None:
            self.close_connection = True
            return
        status, body, headers = response
        if "Content-Length" in headers or "Transfer-Encoding" in headers:  # The body may be deliberately truncated.
            self.close_connection = True
        else:
            headers = {"Content-Length": len(body), **headers}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
