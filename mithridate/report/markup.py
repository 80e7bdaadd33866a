"""HTML in which users' words stay text, and which can load nothing."""

import base64
import hashlib
from typing import Any

import regex
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from orchestration.progress import printable

STAND_IN = Markup("<i>◊</i>")
_LINE_END = regex.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
# Joiners and soft hyphens are part of ordinary writing, and can't reorder it.
_UNSEEN = regex.compile(r"[[\p{Cc}\p{Cf}\p{Cs}]--[\t\n\xad\u200c\u200d]]+", regex.V1)


def templates(*packages: str) -> Environment:
    return Environment(
        loader=ChoiceLoader([PackageLoader(each) for each in packages]),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _as_text(value: Any) -> Any:
    """Escaping alone would let through control codes, reversed text and lone surrogates."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def prose(text: str) -> Markup:
    """With its lines, and a stand-in for each run of characters that can't be seen."""
    return Markup(_UNSEEN.sub(str(STAND_IN), _LINE_END.sub("\n", str(escape(text)))))


def asset(environment: Environment, name: str) -> Markup:
    """A style sheet or a script, to go inside a page."""
    assert environment.loader
    return Markup(environment.loader.get_source(environment, name)[0])


def policy(styles: list[Markup], script: Markup | None = None) -> str:
    """A Content-Security-Policy that allows only these."""

    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    rules = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", "img-src data:"]
    rules.append(f"style-src {' '.join(map(allowed, styles))}")
    if script:
        rules += [f"script-src {allowed(script)}", "connect-src 'self'"]
    return "; ".join(rules)
