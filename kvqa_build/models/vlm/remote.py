"""A vision-language model behind an OpenAI-compatible endpoint."""

import base64
import io
import threading
from typing import Any, NamedTuple

import msgspec

from kvqa_build.errors import KvqaError
from kvqa_build.models.vlm.base import VlmSettings, load_prompt_image
from kvqa_build.models.vlm.client import API_KEY_VARIABLE, ChatClient, ChatResponse
from kvqa_build.models.vlm.prompts import Prompt
from kvqa_build.network.retry import RetriesAbortedError, RetryableError, RetryPolicy

_RETRY_POLICY = RetryPolicy(max_attempts=6, max_retry_after_seconds=120)
_CONTENT_FILTER_CODES = ("content_filter", "content_policy_violation")
_JPEG_QUALITY = 90
_MAX_API_MESSAGE_LENGTH = 200


class _ContentPart(msgspec.Struct):
    text: str = ""


class _CompletionMessage(msgspec.Struct):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None


class _CompletionChoice(msgspec.Struct):
    message: _CompletionMessage
    finish_reason: str | None = None


class _ChatCompletion(msgspec.Struct):
    choices: tuple[_CompletionChoice]


class _ApiError(NamedTuple):
    code: str = ""
    message: str = ""

    def append_to(self, cause: str) -> str:
        return f"{cause}: {self.message}" if self.message else cause


class RemoteChatModel:
    def __init__(self, name: str, url: str, settings: VlmSettings) -> None:
        self._name = name
        self._max_image_side = settings.side
        self._client = ChatClient(url, timeout_seconds=settings.timeout, max_connections=settings.concurrency)
        self.identity = repr((name, self._client.url))  # Changing this string invalidates the cached responses.
        self.max_concurrency = settings.concurrency
        self._decoding_parameters = {"max_tokens": settings.tokens, "temperature": 0}
        self._cancel_event = threading.Event()
        self._cancel_error = KvqaError("the request was cancelled")

    def generate_response(self, prompt: Prompt) -> str:
        """Return the model's response, which is empty if it refuses to answer.

        After one prompt has failed permanently, every call raises that error, and no further request is sent.
        """
        try:
            return self._request_with_retries(prompt)
        except KvqaError as error:
            self._cancel_error = error
            self.cancel()
            raise

    def cancel(self) -> None:
        self._cancel_event.set()

    def _sleep_unless_cancelled(self, seconds: float) -> None:
        self._cancel_event.wait(seconds)

    def _request_with_retries(self, prompt: Prompt) -> str:
        def run_attempt(attempt_number: int) -> str:
            if self._cancel_event.is_set():
                raise self._cancel_error
            return self._request_completion(prompt)

        try:
            return _RETRY_POLICY.call_with_retries(run_attempt, sleep=self._sleep_unless_cancelled)
        except RetriesAbortedError as error:
            raise self._client.build_error(str(error), is_resumable=True) from None

    def _request_completion(self, prompt: Prompt) -> str:
        parameters = self._decoding_parameters  # Another thread may replace the attribute during the request.
        messages = [{"role": "user", "content": self._build_message_content(prompt)}]
        response = self._client.post_json({"model": self._name, "messages": messages, **parameters})
        if response.status == 200:
            return self._parse_completion(response.body)
        api_error = self._parse_api_error(response.body)
        if response.status == 400:
            if api_error.code in _CONTENT_FILTER_CODES:
                return ""
            supported_parameters = _replace_unsupported_parameters(parameters, api_error.message)
            if supported_parameters != parameters:
                self._decoding_parameters = supported_parameters
                return self._request_completion(prompt)
        raise self._classify_error_response(response, api_error, has_image=bool(prompt.image))

    def _classify_error_response(self, response: ChatResponse, api_error: _ApiError, *, has_image: bool) -> Exception:
        status = response.status
        cause = api_error.append_to(f"HTTP {status}")
        if (status in (408, 429) or status >= 500) and api_error.code != "insufficient_quota":
            return RetryableError(cause, response.retry_after_seconds)
        if status == 401:  # The API's message is omitted, because it may quote a part of the key.
            cause = f"HTTP 401; set {API_KEY_VARIABLE} to a key that the endpoint accepts"
        elif status == 404:
            cause += f"; check the model name {self._name!r} and --endpoint, which usually ends in /v1"
        elif 300 <= status < 400:
            cause = f"HTTP {status}; a redirect could leak the API key, so pass the final URL as --endpoint"
        elif status in (400, 415, 422) and has_image:
            cause += "; if the model does not accept images, use --given blind"
        return self._client.build_error(f"the request failed with {cause}")

    def _build_message_content(self, prompt: Prompt) -> object:
        if not prompt.image:
            return prompt.text
        jpeg_buffer = io.BytesIO()
        load_prompt_image(prompt.image, self._max_image_side).save(jpeg_buffer, "JPEG", quality=_JPEG_QUALITY)
        data_url = f"data:image/jpeg;base64,{base64.b64encode(jpeg_buffer.getvalue()).decode()}"
        return [{"type": "image_url", "image_url": {"url": data_url}}, {"type": "text", "text": prompt.text}]

    def _parse_completion(self, body: bytes) -> str:
        try:
            (choice,) = msgspec.json.decode(body, type=_ChatCompletion).choices
        except (msgspec.DecodeError, UnicodeError):
            cause = self._parse_api_error(body).append_to("the response is not a chat completion")
            raise self._client.build_error(cause) from None
        if choice.finish_reason in ("error", "abort"):
            raise RetryableError(f"the completion has finish_reason {choice.finish_reason!r}")
        if choice.message.refusal or choice.finish_reason in _CONTENT_FILTER_CODES:
            return ""
        content = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return self._client.redact_secrets(text)

    def _parse_api_error(self, body: bytes) -> _ApiError:
        """Parse an error body in the format of OpenAI, vLLM, Ollama or FastAPI."""
        try:
            document: Any = msgspec.json.decode(body, type=dict)
        except (msgspec.DecodeError, UnicodeError):
            return _ApiError()
        error = document.get("error") or document.get("detail") or document
        code, message = (error.get("code"), error.get("message")) if isinstance(error, dict) else ("", error)
        redacted_message = self._client.redact_secrets(str(message or ""))
        return _ApiError(str(code), " ".join(redacted_message.split())[:_MAX_API_MESSAGE_LENGTH])


def _replace_unsupported_parameters(parameters: dict[str, int], error_message: str) -> dict[str, int]:
    """Rename or drop the parameter that `error_message` rejects.

    OpenAI's reasoning models require `max_completion_tokens` instead of `max_tokens`, and accept no `temperature`.
    """
    if "max_completion_tokens" in error_message and "unsupported" in error_message.lower():
        return {name.replace("max_tokens", "max_completion_tokens"): value for name, value in parameters.items()}
    if "temperature" in error_message:
        return {name: value for name, value in parameters.items() if name != "temperature"}
    return parameters
