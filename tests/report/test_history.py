import re

from support import weeks
from support.reports import Page, two_systems

from eval_assets.report import withdraw


def linked(project):
    index = project.reports / "history" / "index.html"
    return [index.parent / target for target in re.findall(r'<a href="([^"]*)"', index.read_text())]


def test_each_distinct_result_is_kept_once_with_a_bundle_that_verifies(released):
    first = (released.reports / "bundle.zip").read_bytes()
    two_systems(released, description="Only the words have changed.").evaluate()
    two_systems(released, a=55).evaluate()
    withdraw(released.reports)

    new_page, new_bundle, old_page, old_bundle = linked(released)
    assert len(list(new_page.parent.iterdir())) == 5
    assert "+41.7" in Page(new_page).text and "+40.0" in Page(old_page).text
    assert old_bundle.read_bytes() == first and released.cli("verify", new_bundle).exit_code == 0


def test_a_promoted_report_stands_for_its_result_and_a_page_without_a_bundle_is_listed(released):
    history = released.reports / "history"
    (promoted := history / "001-new").mkdir(parents=True)
    for name in ("report.html", "bundle.zip"):
        (promoted / name).write_bytes((released.reports / name).read_bytes())
    (early := history / "2020-01-02T03-04-05.000000Z.html").write_text("An earlier release kept no bundle.")
    withdraw(released.reports)

    assert linked(released) == [promoted / "report.html", promoted / "bundle.zip", early]
    assert sorted(history.iterdir()) == [promoted, early, history / "index.html"]
    assert "2020-01-02 03:04 UTC" in Page(history / "index.html").text


def test_a_first_release_is_listed_as_waived(project):
    weeks.ship(weeks.start(project), "v1")
    text = Page(project.reports / "history" / "index.html").text
    assert "1 waived" in text and "blocked" not in text
