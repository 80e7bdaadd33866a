"""A chat model behind an OpenAI-compatible server that the user named."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import monotonic, sleep

import httpx

from core.errors import InputError, MithridateError
from core.models.generators.protocol import Completion, Request
from core.models.generators.settings import GeneratorSettings

_MAX_REPLY_BYTES = 4 << 20
_FIRST_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 30.0


class ServerGenerator:
    def __init__(self, settings: GeneratorSettings) -> None:
        self._settings = settings
        self._url = settings.url.rstrip("/") + "/chat/completions"
        self._key = os.environ.get(settings.api_key_variable, "").strip()
        if settings.api_key_variable and not self._key:
            raise InputError(
                f"generator.api_key_variable names {settings.api_key_variable}, which is not set. "
                "Put the server's key in that environment variable."
            )
        # No proxies from the environment and no redirects: texts go to the named server alone.
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=settings.timeout_seconds,
            verify=httpx.create_ssl_context(),
            trust_env=False,
        )

    def count_tokens(self, text: str) -> int:
        """On the high side, since the server's tokenizer is unknown: prose has 4 bytes a token."""
        return len(text.encode()) // 3 + 1

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        failed = Event()

        def attempt(request: Request) -> Completion:
            if failed.is_set():  # it would only wait out its retries too; the failure is raised
                return Completion("")
            try:
                return self._complete(request)
            except MithridateError:
                failed.set()
                raise

        with ThreadPoolExecutor(self._settings.connections) as threads:
            return list(threads.map(attempt, requests))

    def _complete(self, request: Request) -> Completion:
        settings = self._settings
        for attempt in range(settings.retries + 1):
            pause = _FIRST_PAUSE_SECONDS * 2**attempt
            try:
                response, body = self._post(request)
            except httpx.InvalidURL as error:
                raise InputError(
                    f"generator.url is not an address ({error}). Correct it."
                ) from None
            except httpx.RequestError as error:
                fault = type(error).__name__
            else:
                if response.is_success:
                    return self._read(body)
                fault = f"HTTP {response.status_code}: {self._quote(body)}"
                if response.status_code not in (408, 429) and not response.is_server_error:
                    raise InputError(
                        f"The server at {self._url} refused a request ({fault}). Check "
                        "generator.url, generator.model and generator.api_key_variable."
                    )
                asked = response.headers.get("Retry-After", "")
                pause = float(asked) if asked.isdecimal() else pause
            if attempt < settings.retries:
                sleep(min(pause, _MAX_PAUSE_SECONDS))
        raise MithridateError(
            f"The server at {self._url} failed {settings.retries + 1} times ({fault}). "
            "Check that it is running, or raise generator.timeout_seconds."
        )

    def _post(self, request: Request) -> tuple[httpx.Response, bytes]:
        payload = {
            "model": self._settings.model,
            "messages": request.conversation,
            "temperature": self._settings.temperature,
            "top_p": self._settings.top_p,
            "max_tokens": request.max_tokens,
            "seed": request.seed,
        }
        # httpx times each read, so a server that trickles its reply would never time out.
        deadline = monotonic() + self._settings.timeout_seconds
        body = bytearray()
        with self._client.stream("POST", self._url, json=payload) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply took too long")
                if len(body) > _MAX_REPLY_BYTES:
                    raise self._not_a_completion(bytes(body))
        return response, bytes(body)

    def _read(self, body: bytes) -> Completion:
        """An empty reply is a completion too: the gate refuses it, and asks with another seed."""
        try:
            choices = json.loads(body)["choices"] if body.strip() else []
            if not choices:
                return Completion("")
            text = choices[0]["message"].get("content") or ""
            return Completion(text.strip(), choices[0].get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._not_a_completion(body) from None

    def _not_a_completion(self, body: bytes) -> InputError:
        return InputError(
            f"The server at {self._url} didn't answer with a chat completion "
            f"({self._quote(body)}). generator.url usually ends in /v1."
        )

    def _quote(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        return repr((text.replace(self._key, "[key]") if self._key else text)[:200])


def longest_request_seconds(settings: GeneratorSettings) -> float:
    return (settings.retries + 1) * (settings.timeout_seconds + _MAX_PAUSE_SECONDS)
