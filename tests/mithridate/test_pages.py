"""The report and the server's pages, in Chromium."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from pypdfium2 import PdfDocument

from tests.mithridate.test_report import FLAGGED, PERTURBED, PLAIN, SUSPICIOUS, TEXT, report
from tests.mithridate.test_server import TOKEN, Scripted, started, until
from tests.support.browser import CHROMIUM, chromium
from tests.support.zero_shot import SENTENCES

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the path")
expect.set_options(timeout=30_000)

MARKUP = '"></title></style><script>alert(1)</script><img src="a.png">{{ 7*7 }}'
UNSEEN = "\u202e\x00\x1b\ud800"
ESSAY = " ".join(SENTENCES[:3])
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def method():
    return Scripted()


@pytest.fixture(scope="module")
def server(method):
    with started(method, TOKEN) as client:
        yield client


@contextmanager
def visit(browser, url, **options):
    """On a phone. The page may ask nothing of any other place, or break its own policy."""
    with browser.new_context(viewport={"width": 340, "height": 700}, **options) as context:
        page, asked, complaints = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(url)
        yield page
        assert not page.evaluate(OVERFLOWS)
    assert all(each.startswith(url) for each in asked)
    assert [each for each in complaints if "status of 4" not in each] == []


def saved(tmp_path, *arguments, **options):
    (path := tmp_path / "report.html").write_text(report(*arguments, **options), encoding="utf-8")
    return path.as_uri()


def test_users_words_stay_text(browser, tmp_path):
    odd = MARKUP + UNSEEN + "w" * 20
    scored = replace(PLAIN, sentences=(), notes=(odd,), parts=PERTURBED)
    with visit(browser, saved(tmp_path, [(odd, odd, scored)] * 2, problems=[odd])) as page:
        assert page.locator("script, img").count() == 0
        escaped = MARKUP + r"\u202e\x00\x1b\ud800" + "w" * 20
        for place in (".texts a", "article h2", ".notes li", ".notice li"):
            assert page.locator(place).first.text_content() == escaped
        assert page.locator(".text").first.text_content() == MARKUP + "◊" + "w" * 20
        policy = page.locator("meta[http-equiv]").get_attribute("content")
        assert policy.startswith("default-src 'none'") and "script-src" not in policy


def test_the_report_needs_no_script_or_colour_and_prints_a_text_to_a_page(browser, tmp_path):
    items = [("ann.txt", TEXT, FLAGGED), ("bo.txt", TEXT, SUSPICIOUS), ("cy.txt", TEXT, PLAIN)]
    with visit(browser, saved(tmp_path, items), java_script_enabled=False) as page:
        verdicts = page.locator(".texts .verdict").all_inner_texts()
        assert verdicts == ["machine", "undecided", "human"]
        lines = "marks => marks.map(mark => getComputedStyle(mark).textDecorationStyle)"
        assert page.locator(".text mark").evaluate_all(lines) == ["solid", "dotted"]
        page.get_by_role("link", name="cy.txt").click()
        expect(page.get_by_role("heading", name="cy.txt")).to_be_in_viewport()
        sheets = [each.get_textpage().get_text_bounded() for each in PdfDocument(page.pdf())]
    names = [[name for name, *_ in items if name in sheet] for sheet in sheets]
    assert names == [["ann.txt", "bo.txt", "cy.txt"], ["ann.txt"], ["bo.txt"], ["cy.txt"]]


def test_a_text_is_checked_by_keyboard_alone_and_its_report_saved(browser, server):
    with visit(browser, str(server.base_url)) as page:
        page.get_by_label("Token").fill("wrong")
        page.get_by_label("Paste a text").fill(f"{ESSAY} <b>machine</b>.")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("alert")).to_have_text("The token is missing or wrong.")
        page.keyboard.press("Shift+Tab")
        page.keyboard.insert_text(TOKEN)  # over the old one, which the tab key selects
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_label("Results")).to_be_focused()
        expect(page.locator(".text mark.machine")).to_have_text(f"{ESSAY} <b>machine</b>.")
        expect(page.locator(".text mark")).to_have_css("text-decoration-line", "underline")
        with page.expect_download() as download:
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        assert "Flagged 1 of 1" in download.value.path().read_text("utf-8")
        page.get_by_label("Paste a text").fill("Another text.")
        expect(page.get_by_label("Results")).to_be_hidden()


def test_files_are_chosen_or_dropped_and_work_can_be_stopped(browser, server, method):
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    with visit(browser, str(server.base_url)) as page:
        page.get_by_label("Token").fill(TOKEN)
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").press("Space")
        essay = {"name": "Zoë 50%.txt", "mimeType": "text/plain", "buffer": ESSAY.encode()}
        chooser.value.set_files(essay)
        expect(page.locator("article.human h2")).to_have_text("Zoë 50%.txt")
        page.evaluate(drop, ["class.csv", "id,text\nann,One.\nbo,Two."])
        expect(page.locator(".texts a")).to_have_text(["ann", "bo"])
        page.evaluate(drop, ["<i>.docx", "damaged"])
        expect(page.get_by_role("alert")).to_contain_text("<i>.docx")
        expect(page.get_by_label("Results")).to_be_hidden()
        page.evaluate(drop, ["large.txt", "a" * 2001])
        expect(page.get_by_role("alert")).to_contain_text("more than the server takes")

        page.evaluate(drop, ["slow.txt", "wait"])
        until(lambda: "wait" in method.seen)
        page.get_by_role("button", name="Stop").click()
        until(lambda: any("dropped" in line for line in server.log))
        method.let_go.set()


def test_the_api_s_page_is_drawn_from_its_schema(browser, server):
    with visit(browser, str(server.base_url.join("/docs"))) as page:
        expect(page.get_by_role("heading", name="POST /v1/detect-file")).to_be_visible()
        expect(page.locator("#Record tr", has_text="p_value")).to_contain_text("number or null")
