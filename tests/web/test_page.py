"""End-to-end tests of the web interface in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kvqa_build.annotations.image_verdicts import IMAGE_VERDICT_LOG
from kvqa_build.annotations.log import PARAPHRASE_LOG, VERDICT_LOG
from tests.support.results import read_rows
from tests.support.web import FORMULA_TITLE, ILLEGIBLE_TITLES, MARKUP_TITLE, ROTATED_TITLE, TIFF_TITLE, run_web_server

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ASSERTION_TIMEOUT_MS = 30_000

pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=ASSERTION_TIMEOUT_MS)
    with sync_playwright() as playwright:
        flags = [*OFFLINE_FLAGS, "--disable-gpu", "--no-first-run"]
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=flags)


@pytest.fixture
def page(browser):
    """A script error or a violation of the content security policy fails the test."""
    errors = []

    def record_console_error(message):
        if message.type == "error" and "Failed to load" not in message.text:
            errors.append(message.text)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", record_console_error)
        yield page
    assert errors == []


@pytest.fixture(scope="module")
def shared_url(shared_posters):
    """The URL for tests that save nothing."""
    with run_web_server(shared_posters) as url:
        yield url


@pytest.fixture
def url(posters):
    with run_web_server(posters) as url:
        yield url


def enter_reviewer_name(page):
    page.get_by_label("Enter your name").fill("Tester One")
    page.keyboard.press("Enter")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


@pytest.mark.parametrize("label", [MARKUP_TITLE, FORMULA_TITLE], ids=["markup", "formula"])
def test_label_is_rendered_as_text(page, shared_url, label):
    page.goto(shared_url)
    page.get_by_label("Search").fill(label)
    expect(page.locator("#clear-filters")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Search")).to_have_value(label)
    page.locator(".card").first.click()
    assert page.locator("#question-dialog .anchor").text_content() == label
    assert page.locator("main script, main img[src=x]").count() == 0
    assert page.evaluate("window.broken") is None


def test_url_stores_filters_page_number_and_open_question(shared_posters, page, shared_url):
    page.goto(shared_url)
    page.get_by_label("Split").select_option("test")
    expect(page.locator("#summary")).to_have_text(f"{len(read_rows(shared_posters, 'test'))} questions")
    page.locator(".card").last.click()
    expect(page.locator("#question-dialog .prediction")).to_contain_text("lookup")
    press_keys(page, "ArrowRight")
    page.wait_for_url("**page=2&open=*")
    dialog_text = page.locator("#question-dialog").text_content()
    page.reload()
    expect(page.locator("#question-dialog")).to_have_text(dialog_text)
    press_keys(page, "Escape")
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Split")).to_have_value("")
    expect(page.locator("#summary")).to_have_text(f"{len(read_rows(shared_posters, 'questions'))} questions")


@pytest.mark.parametrize("title", [TIFF_TITLE, ROTATED_TITLE])
def test_image_is_oriented_and_aligned_with_ocr_boxes(page, shared_url, title):
    page.goto(f"{shared_url}?search={title}")
    page.locator(".card").first.click()
    image = page.locator("#question-dialog img")
    assert image.evaluate("image => image.decode().then(() => [image.naturalWidth, image.naturalHeight])") == [120, 180]
    image_bounds = image.bounding_box()
    box_bounds = page.locator("#question-dialog .ocr-box").first.bounding_box()
    scale = image_bounds["width"] / 120
    rendered_lengths = [
        box_bounds["x"] - image_bounds["x"],
        box_bounds["y"] - image_bounds["y"],
        box_bounds["height"],
        image_bounds["height"],
    ]
    assert [length / scale for length in rendered_lengths] == pytest.approx([12, 18, 27, 180], abs=0.5)


def test_keyboard_verdicts_are_saved_and_applied(page, posters, url):
    page.goto(f"{url}review")
    enter_reviewer_name(page)
    expect(page.locator("#summary")).to_contain_text("Question 1 of")
    press_keys(page, "1", "y", "n", "p", "y", "ArrowLeft", "u")
    expect(page.locator("#last-verdict")).to_have_text("Saved for question 5: unsure")
    verdicts = VERDICT_LOG.read_records(posters.path)
    assert [verdict.verdict for verdict in verdicts] == ["wrong fact", "correct", "wrong", "wrong picture", "unsure"]
    assert "Tester" not in (posters.path / VERDICT_LOG.path).read_text()

    page.reload()
    expect(page.locator("#summary")).to_contain_text("Question 6 of")
    with page.expect_event("load"):
        page.get_by_role("button", name="Apply").click()
    remaining_ids = {question["question_id"] for question in read_rows(posters, "questions")}
    assert [verdict.question_id in remaining_ids for verdict in verdicts] == [False, True, False, False, True]
    assert verdicts[0].fact_id not in {fact["fact_id"] for fact in read_rows(posters, "facts")}
    page.goto(f"{url}?verdict=wrong")  # Removed questions can still be found and reviewed again.
    expect(page.get_by_text("taken out", exact=True).last).to_be_visible()


def test_failed_save_shows_error_and_stays_on_question(page, posters, url):
    page.goto(f"{url}review")
    enter_reviewer_name(page)
    expect(page.locator("#summary")).to_contain_text("Question 1 of")
    (posters.path / "annotations").write_text("This file prevents the creation of the directory.")
    press_keys(page, "n", "y")
    expect(page.get_by_role("alertdialog")).to_contain_text("Not saved")
    (posters.path / "annotations").unlink()
    press_keys(page, "y", "Enter", "n")
    expect(page.locator("#last-verdict")).to_have_text("Saved for question 1: wrong")
    assert [verdict.verdict for verdict in VERDICT_LOG.read_records(posters.path)] == ["wrong"]


def test_verdict_from_browse_page_is_not_part_of_sample(page, posters, url):
    page.goto(url)
    page.locator(".card").first.click()
    press_keys(page, "n")
    enter_reviewer_name(page)
    expect(page.locator(".card .badge")).to_have_text("you: wrong")
    verdicts = VERDICT_LOG.read_records(posters.path)
    assert [(verdict.verdict, verdict.stratum) for verdict in verdicts] == [("wrong", None)]


def test_paraphrase_can_be_added_withdrawn_and_added_again(page, posters, url):
    valid_text = "Which filmmaker was at the helm here?"
    text_input = page.get_by_label("Your paraphrase")
    page.goto(f"{url}paraphrase")
    page.get_by_role("button", name="Who directed this movie?").click()
    for text, expected_status in (
        ("Who directed Jaws?", "Not saved: the paraphrase contains a specific name"),
        (valid_text, "Saved"),
        (valid_text, "already exists"),
    ):
        text_input.fill(text)
        press_keys(page, "Enter")
        expect(page.locator("#save-status")).to_contain_text(expected_status)
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#save-status")).to_have_text("Withdrawn.")
    assert [paraphrase.is_withdrawn for paraphrase in PARAPHRASE_LOG.read_records(posters.path)] == [True]
    text_input.press("Enter")  # The input still contains the rejected text.
    expect(page.locator("#paraphrase-list span")).to_have_text(valid_text)
    paraphrases = PARAPHRASE_LOG.read_records(posters.path)
    assert [(paraphrase.text, paraphrase.is_withdrawn) for paraphrase in paraphrases] == [(valid_text, False)]


def test_keyboard_keeps_drops_and_undoes_image_verdicts(page, posters, url):
    page.goto(f"{url}pictures")
    expect(page.locator(".tile h2")).to_have_text(ILLEGIBLE_TITLES[:24])
    press_keys(page, *["k"] * 23, "d", "d", "d")
    expect(page.locator(".tile[aria-current=true] h2")).to_have_text(ILLEGIBLE_TITLES[26])
    press_keys(page, "u")
    expect(page.locator("#summary")).to_contain_text("5 to check, 23 kept, 2 dropped")
    verdicts = [record.verdict for record in IMAGE_VERDICT_LOG.read_records(posters.path)]
    assert verdicts == ["keep"] * 23 + ["drop", "drop", None]
