"""The HTML report, in a real browser."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from published import NASTY, ROOT
from tribench.cli import _parser

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as opened:
        yield opened


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        self.resize(1400)
        browser.get(Path(path).resolve().as_uri())

    def ask(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def each(self, selector, expression):
        return self.ask(f"[...document.querySelectorAll('{selector}')].map(e => {expression})")

    def resize(self, width):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def unfold(self):
        self.each("details", "e.open = true")


@pytest.fixture
def page(browser):
    return Page(browser, ROOT / "results" / "index.html")


def test_it_fetches_nothing_and_keeps_names_as_text(browser, cli, awkward):
    cli("report --out r.html", awkward)
    page = Page(browser, "r.html")
    assert (
        page.ask("performance.getEntriesByType('resource').length + document.scripts.length") == 0
    )
    assert NASTY in page.ask("document.body.innerText")
    papers = set()
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        papers.add(page.ask("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


def test_the_first_screen_has_the_answers_and_the_rest_is_folded(page):
    assert len(page.each("header dt", "e.innerText")) == 4
    assert max(page.each("header dd, header img, .ways", "e.getBoundingClientRect().bottom")) < 800
    assert page.ask("document.body.scrollHeight") < 6000
    page.ask("scrollTo(0, 3000)")
    assert page.each("nav", "e.getBoundingClientRect().top") == [0]


def test_the_keyboard_reaches_the_code(page):
    from selenium.webdriver import Keys

    for _ in range(80):
        page.browser.switch_to.active_element.send_keys(Keys.TAB)
        if page.browser.switch_to.active_element.text == "The NumPy reference":
            break
    page.browser.switch_to.active_element.send_keys(Keys.ENTER)
    assert page.ask("document.querySelector('.reference').open")


@pytest.mark.needs("torch")
def test_a_column_that_is_copied_or_downloaded_runs(page):
    page.unfold()
    column = "#code-linear-layer .columns > div:first-child"
    select = "(getSelection().selectAllChildren(e), getSelection().toString())"
    (copied,) = page.each(f"{column} pre", select)
    (address,) = page.each(f"{column} a[download]", "e.href")
    downloaded = unquote(address.partition(",")[2])
    assert [*filter(None, copied.splitlines())] == [*filter(None, downloaded.splitlines())]
    assert "import jax" not in copied
    Path("copied.py").write_text(copied, "utf-8")
    assert b"step 79" in subprocess.check_output([sys.executable, "copied.py"])


def test_every_link_leads_to_one_thing_that_can_be_seen(page):
    ids = page.each("[id]", "e.id")
    targets = {link[1:] for link in page.each('a[href^="#"]', "e.getAttribute('href')")}
    assert len(ids) == len(set(ids)) and targets <= set(ids)
    folded = "mlp-small-cpu-float32-time-per-step-with-fuse"
    assert folded in targets
    page.ask(f"location.hash = '{folded}'")
    assert page.each(f"#{folded}", "e.checkVisibility()") == [True]


def test_every_plot_is_drawn_and_has_a_name_of_its_own(page):
    names = page.each("img", "e.alt")
    assert len(names) == len(set(names)) > 10 and all(page.each("img", "e.naturalWidth"))
    assert all("From: tribench run" in unquote(source) for source in page.each("img", "e.src"))


def test_every_printed_command_parses(page):
    commands = set(page.each(".command", "e.textContent"))
    assert len(commands) > 3
    for program, *words in map(shlex.split, commands):
        assert program == "tribench" and _parser().parse_args(words)


def test_on_a_phone_the_columns_stack_and_a_row_keeps_its_name(page):
    page.unfold()
    tops = ("#code-mlp .columns > div", "e.offsetTop")
    assert len(page.each(*tops)) == 3 and len(set(page.each(*tops))) == 1
    page.resize(390)
    assert len(set(page.each(*tops))) == 3
    assert page.ask("document.documentElement.scrollWidth") <= 390
    page.each(".scroll", "e.scrollLeft = 1000")
    assert min(page.each("tbody th", "e.getBoundingClientRect().left")) >= 0
