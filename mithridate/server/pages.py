"""The server's two pages. Each has its style and script inside it, and can load no other."""

from typing import Any

from fastapi.responses import HTMLResponse

from mithridate.report import markup
from mithridate.report.writing import STYLE

_TEMPLATES = markup.templates("mithridate.server")
_STYLES = [STYLE, markup.asset(_TEMPLATES, "pages.css")]
_SCRIPT = markup.asset(_TEMPLATES, "home.js")


def page(name: str, **values: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(name).render(values, styles=_STYLES, script=_SCRIPT)
    return HTMLResponse(html, headers={"Content-Security-Policy": markup.policy(_STYLES, _SCRIPT)})
