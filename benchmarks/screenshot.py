"""The README's picture of a report: python -m benchmarks.screenshot INPUT... [detect's options].

It shows the list, and the first text to its end. So give a few short texts, the telling one first.
"""

import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.support.browser import CHROMIUM, chromium

PICTURE = Path(__file__).parent.parent / "docs/report.png"
_WIDTH, _MOST_HEIGHT = 880, 1300
_COLOURS = 96
_MOST_BYTES = 150_000


def photograph(report: Path) -> bytes:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": _WIDTH, "height": _MOST_HEIGHT})
        page.goto(report.as_uri())
        first = page.locator("article").first.bounding_box()
        assert first
        height = min(first["y"] + first["height"] + 18, _MOST_HEIGHT)
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": _WIDTH, "height": height})
    small = io.BytesIO()
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        small, "PNG", optimize=True
    )
    return small.getvalue()


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("This needs Chromium on the path.")
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        command = [sys.executable, "-m", "mithridate", "detect", *sys.argv[1:]]
        if code := subprocess.run([*command, "--report", str(report)]).returncode:
            sys.exit(code)
        png = photograph(report)
    if len(png) > _MOST_BYTES:
        sys.exit(f"The picture has {len(png):,} bytes. Give a shorter first text.")
    PICTURE.write_bytes(png)
    print(f"{PICTURE}: {len(png):,} bytes")
