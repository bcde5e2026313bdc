import re
import shutil
from pathlib import Path

import pytest
from support.projects import Project
from support.reports import HOSTILE, hostile_suite, two_systems

pytestmark = pytest.mark.browser
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module", params=["support", "translation"])
def example(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("example"), request.param)
    shutil.copytree(Path(__file__).parents[2] / "frozen" / request.param, project.dir, dirs_exist_ok=True)
    project.evaluate()
    return (project.reports / "report.html").as_uri()


@pytest.mark.parametrize("width", [1366, 360])
def test_charts_render_within_the_screen_with_no_error_and_no_request(page, example, width):
    page.set_viewport_size({"width": width, "height": 768})
    page.goto(example)
    page.evaluate(OPEN_ALL)
    strips = page.locator(".row:not(.axis) .strip svg").all()
    assert len(strips) > 10
    for strip in strips:
        box, mark = strip.bounding_box(), strip.locator("circle, rect").bounding_box()
        assert box["width"] > 250
        assert mark["height"] > 5
        assert box["x"] <= mark["x"] <= mark["x"] + mark["width"] <= box["x"] + box["width"]
    assert page.evaluate(OVERFLOW) == 0
    assert page.errors == []
    assert page.urls == [example]


def test_the_first_screen_holds_the_decision_and_every_gate(page, example):
    page.goto(example)
    assert page.locator(".decision").inner_text().startswith("Released")
    boxes = [gate.bounding_box() for gate in page.locator(".gate").all()]
    assert len(boxes) == 2
    assert all(box["y"] + box["height"] < 768 for box in boxes)


def test_every_link_leads_somewhere_on_the_page(page, example):
    page.goto(example)
    for link in page.locator("a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    page.locator("#comparisons .source").click()
    assert page.locator("#from-interval").is_visible()


def test_print_shows_the_lineage_and_leaves_out_the_navigation(page, example):
    page.goto(example)
    assert not page.locator("#from-frozen").is_visible()
    page.emulate_media(media="print")
    assert page.locator("#from-frozen").evaluate("row => row.checkVisibility()")
    assert not page.locator("nav").is_visible()


@pytest.mark.parametrize("name", ["report.html", "withheld.html"])
def test_a_flipped_output_opens_beside_its_rationales_and_markup_stays_text(page, project, name):
    impossible = {"gates": {HOSTILE: {"gap": "ladder", "at_most": 0}}}
    hostile_suite(project, **({} if name == "report.html" else impossible)).evaluate()
    page.on("dialog", lambda dialog: (page.errors.append(dialog.message), dialog.dismiss()))
    page.goto(address := (project.reports / name).as_uri())
    step = page.locator("details:has(> .flip)")
    step.locator("> summary").click()
    step.locator(".flip summary").first.click()
    _, output, rationale, _ = step.locator(".flip").first.locator("pre").all()
    assert output.inner_text() == f"output{HOSTILE}"
    assert f"rationale{HOSTILE}" in rationale.inner_text()
    left, right = output.bounding_box(), rationale.bounding_box()
    assert left["x"] + left["width"] < right["x"]
    assert HOSTILE in page.locator(".gate b").inner_text()
    assert page.locator("script, img").count() == 0
    assert (page.errors, page.urls) == ([], [address])


def test_one_click_leads_from_a_failed_gate_to_the_worst_item_with_both_answers(page, project):
    two_systems(project, a=10).evaluate()
    page.goto((project.reports / "withheld.html").as_uri())
    page.get_by_text("See the items that got worse.").click()
    for answer in ("old on 10.", "new on 10."):
        assert 0 < page.get_by_text(answer).bounding_box()["y"] < 768


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_and_charts_follow_the_theme(page, example, theme):
    def brightness(selector, what):
        colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{what}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    page.emulate_media(color_scheme=theme)
    page.goto(example)
    paper = brightness("body", "backgroundColor")
    assert (paper < 50) == (theme == "dark")
    for ink in (("h1", "color"), (".aside", "color"), (".axis text", "fill"), (".strip circle", "stroke")):
        assert abs(brightness(*ink) - paper) > 120


def test_a_page_in_history_says_so_wherever_it_is_scrolled(page, project):
    two_systems(project).evaluate()
    two_systems(project, a=31).evaluate()
    (archived,) = project.reports.glob("history/*Z.html")
    page.goto(archived.as_uri())
    assert page.title() == "Not current: demo"
    assert page.locator(".decision").inner_text().startswith("Not current")
    banner = page.evaluate(
        "(({content, position}) => [content, position])(getComputedStyle(document.body, '::before'))"
    )
    assert banner == ['"Not current"', "sticky"]
