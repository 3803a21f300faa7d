"""The remote chat model and its HTTP client, against a loopback server that imitates OpenAI's API."""

import gzip
import socket

import pytest
from PIL import ExifTags, Image

from kvqa_build import KvqaError
from kvqa_build.models.types import ImageFile
from kvqa_build.models.vlm import client
from kvqa_build.models.vlm.base import VlmSettings
from kvqa_build.models.vlm.prompts import Prompt
from kvqa_build.models.vlm.remote import RemoteChatModel
from tests.support.chat_server import (
    API_KEY,
    REASONING_MODEL,
    TEXT_MODEL,
    VISION_MODEL,
    ChatServer,
    make_api_error,
    make_completion,
)

TEXT_PROMPT = Prompt("Hello?")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with ChatServer() as chat_server:
        yield chat_server


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    """The seconds that the model would have slept between attempts."""
    delays = []
    monkeypatch.setattr(RemoteChatModel, "_sleep_unless_cancelled", delays.append)
    return delays


@pytest.fixture
def image_prompt(tmp_path):
    """A prompt with a 400 x 200 image that its EXIF orientation rotates by 90 degrees."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = tmp_path / "rotated.jpg"
    Image.new("RGB", (400, 200), "red").save(path, exif=exif)
    return Prompt("Which?", ImageFile("a", path))


def create_model(url, name=VISION_MODEL, **settings):
    return RemoteChatModel(name, url, VlmSettings(**settings))


def capture_error_message(model, prompt=TEXT_PROMPT):
    """Return the message of the error that `prompt` causes, which must not contain the API key."""
    with pytest.raises(KvqaError) as raised:
        model.generate_response(prompt)
    assert API_KEY[-8:] not in str(raised.value)
    return str(raised.value)


def test_image_is_oriented_and_downscaled(server, image_prompt):
    assert create_model(server.url, side=100, tokens=7).generate_response(image_prompt) == "Maybe."
    (request,) = server.requests
    assert (request["image"].size, request["max_tokens"], request["temperature"]) == ((50, 100), 7, 0)


def test_cache_identity_is_model_name_and_completions_url(server):
    model = create_model(f"{server.url}/?version=1#fragment")
    assert model.identity == f"('{VISION_MODEL}', '{server.url}/chat/completions?version=1')"


def test_transient_failures_are_retried_with_backoff(server, retry_delays):
    server.scripted_responses = [
        make_api_error(429, "Slow down", "rate_limit_exceeded", {"Retry-After": "7"}),
        (502, b"<html>Bad Gateway</html>", {}),
        (200, b'{"choi', {"Content-Length": 500}),
        (200, b'6\r\n{"choi\r\n', {"Transfer-Encoding": "chunked"}),
        None,
    ]
    assert create_model(server.url).generate_response(TEXT_PROMPT) == "Maybe."
    assert retry_delays == [8, 2, 4, 8, 16]


def test_unresponsive_server_fails_after_six_attempts(server, retry_delays):
    server.generate_answer = lambda _: server.shutdown_event.wait()
    assert "failed in all 6 attempts (timed out)" in capture_error_message(create_model(server.url, timeout=0.02))
    assert len(retry_delays) == 5


@pytest.mark.parametrize(
    ("response", "expected_attempts", "message"),
    [
        (make_api_error(500, f"Failed for Bearer {API_KEY}"), 6, "6 attempts (HTTP 500: Failed for Bearer [hidden])"),
        (make_api_error(429, "Later", headers={"Retry-After": "3600"}), 1, "requires a delay of 60 minutes"),
        (make_api_error(429, "You exceeded your quota", "insufficient_quota"), 1, "exceeded your quota"),
        ((400, b'{"object": "error", "message": "Too long", "code": 400}', {}), 1, "HTTP 400: Too long"),
        ((403, b'{"error": "Forbidden here"}', {}), 1, "HTTP 403: Forbidden here"),
        ((200, b"<html>Log in</html>", {}), 1, "not a chat completion"),
        ((200, b'{"choices": []}', {}), 1, "not a chat completion"),
        (make_api_error(200, "Upstream failed"), 1, "not a chat completion: Upstream failed"),
        (make_completion("Ma", "error"), 6, "finish_reason 'error'"),
    ],
)
def test_persistent_failure_fails_later_prompts_without_requests(server, response, expected_attempts, message):
    server.scripted_responses = [response] * 9
    model = create_model(server.url)
    assert message in capture_error_message(model)
    assert capture_error_message(model, Prompt("And this?")) == capture_error_message(model)
    assert len(server.scripted_responses) == 9 - expected_attempts


def test_configuration_errors_include_advice(server, image_prompt, monkeypatch):
    assert "does not exist" in capture_error_message(create_model(server.url, "unknown-model"))
    assert "ends in /v1" in capture_error_message(create_model(server.url.removesuffix("/v1")))
    assert "--given blind" in capture_error_message(create_model(server.url, TEXT_MODEL), image_prompt)
    assert create_model(server.url, TEXT_MODEL).generate_response(TEXT_PROMPT) == "Maybe."
    monkeypatch.setenv("OPENAI_API_KEY", f"old-{API_KEY}")
    message = capture_error_message(create_model(server.url))
    assert message.endswith("HTTP 401; set OPENAI_API_KEY to a key that the endpoint accepts")


def test_refused_connection_is_not_retried(retry_delays):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}/v1?key={API_KEY}"
        assert "cannot be reached" in capture_error_message(create_model(url))
    assert not retry_delays


@pytest.mark.parametrize(
    ("response", "expected_text"),
    [
        (make_completion(None, "length"), ""),
        (make_completion("No.", refusal="I cannot help."), ""),
        (make_completion("No", "content_filter"), ""),
        (make_api_error(400, "The prompt was filtered", "content_filter"), ""),
        (make_completion([{"type": "text", "text": "Paris"}]), "Paris"),
        (make_completion(f"Your key is {API_KEY}"), "Your key is [hidden]"),
    ],
)
def test_unusual_completion_is_converted_to_text(server, response, expected_text):
    server.scripted_responses = [response]
    assert create_model(server.url).generate_response(TEXT_PROMPT) == expected_text


def test_size_limit_applies_to_decompressed_response(server, monkeypatch):
    monkeypatch.setattr(client, "MAX_RESPONSE_BYTES", 1000)
    _, body, _ = make_completion("a" * 1000)
    server.scripted_responses = [(200, gzip.compress(body), {"Content-Encoding": "gzip"})]
    assert "larger than 1,000 bytes" in capture_error_message(create_model(server.url))


def test_parameters_are_adapted_once_for_reasoning_model(server):
    model = create_model(server.url, REASONING_MODEL)
    assert [model.generate_response(TEXT_PROMPT) for _ in range(2)] == ["Maybe."] * 2
    assert [request.get("max_completion_tokens") for request in server.requests] == [None, 32, 32, 32]


def test_connection_is_reused(server):
    model = create_model(server.url)
    for _ in range(3):
        model.generate_response(TEXT_PROMPT)
    assert server.connection_count == 1


@pytest.mark.parametrize("status", [302, 307])
def test_redirect_is_not_followed(server, status):
    with ChatServer() as target_server:
        server.scripted_responses = [(status, b"", {"Location": f"{target_server.url}/chat/completions"})]
        assert f"HTTP {status}; a redirect" in capture_error_message(create_model(server.url))
        assert not target_server.connection_count


def test_environment_proxy_is_used_except_for_loopback_and_no_proxy(server, monkeypatch):
    original_getaddrinfo = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *args: original_getaddrinfo("127.0.0.1", *args))
    with ChatServer() as proxy_server:
        monkeypatch.setenv("http_proxy", proxy_server.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "direct.test")
        for host in ("127.0.0.1", "direct.test", "proxied.test"):
            create_model(server.url.replace("127.0.0.1", host)).generate_response(Prompt(host))
    assert [request["text"] for request in server.requests] == ["127.0.0.1", "direct.test"]
    assert [request["text"] for request in proxy_server.requests] == ["proxied.test"]


def test_netrc_does_not_replace_api_key(server, monkeypatch, tmp_path):
    netrc_path = tmp_path / "netrc"
    netrc_path.write_text("machine 127.0.0.1 login user password invented\n")
    monkeypatch.setenv("NETRC", str(netrc_path))
    assert create_model(server.url).generate_response(TEXT_PROMPT) == "Maybe."


def test_validation_errors_do_not_quote_secrets(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"two\n{API_KEY}")
    messages_by_url = {
        server.url.replace("//", f"//me:{API_KEY}@"): "must not contain a user name or password",
        API_KEY: r"must be an http\(s\) URL",
        server.url: "only visible ASCII characters",
    }
    for url, message in messages_by_url.items():
        with pytest.raises(KvqaError, match=message) as raised:
            create_model(url)
        assert API_KEY not in str(raised.value)
    assert not server.connection_count
