"""The viewer shows only what is current and sound, changes nothing, runs nothing, and answers only its own user."""

import shutil

from support.judge_server import JudgeServer, verdict
from support.live_project import LiveProject
from support.projects import Project, outputs
from support.reports import Bundle, hostile_suite
from support.viewer import regressed, viewing

NUMBERED = ["", "compare", "outputs", "number?name=ab", "item?system=new&id=i17", "list?name=ladder/1", "report"]


def files(root):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*")}


def test_markup_stays_text_on_every_page(project):
    hostile_suite(project).evaluate()
    with viewing(project.root) as viewer:
        pages = viewer.each_kind_of_page()
        assert {page.status for page in pages.values()} == {200}
        pages |= {query: viewer.get(query) for query in ("compare?a=<img>", 'outputs?q="><img>')}
    assert {"compare", "outputs", "item", "list", "number", "report"} < {p.split("?")[0].split("/")[-1] for p in pages}
    for path, page in pages.items():
        assert "&lt;img" in page.html, path
        assert "<img" not in page.html and "<script" not in page.html, path


def test_a_changed_source_takes_the_old_number_off_the_next_page_and_nothing_is_written(ran):
    # The difference is -31/60, and only the changed file has this reason.
    old = "0.52", "0.5167", "Why new got 1.", "4 → 1", "i17 new 1"
    shutil.rmtree(ran.root / "store" / "remembered")
    with viewing(ran.root) as viewer:
        before = files(ran.root)
        assert all(any(text in viewer.get(page).text for text in old) for page in NUMBERED)
        assert files(ran.root) == before

        (scores := ran.dir / "ratings.csv").write_text(scores.read_text().replace(",1,Why new got 1.", ",4,Fine."))
        before = files(ran.root)
        for page in map(viewer.get, NUMBERED):
            assert not any(text in page.text for text in old)
            assert "ratings.csv changed" in page.text
        assert files(ran.root) == before

        (ran.dir / "suite.yaml").write_text("outputs: [")
        assert "Unreadable" in viewer.get("").text


def test_a_project_that_never_ran_gets_no_store(project):
    before = files(regressed(project).root)
    with viewing(project.root) as viewer:
        assert "eval-assets run" in viewer.get("compare").text
    assert files(project.root) == before


def test_a_nights_drift_lists_both_reasons_and_calls_no_judge(tmp_path):
    with JudgeServer() as server:
        live = LiveProject(tmp_path, server.base_url(), items=4)
        live.config["rubric"]["criteria"] = {"correct": "It is correct."}
        project = Project(live.write())
        server.answer = lambda request: verdict("pass", "Fine on the first night.")
        project.evaluate()
        server.answer = lambda request: verdict(*("fail", "Wrong now.") if "Answer 2" in request.prompt else ("pass",))
        project.evaluate(rejudge="2099-01-01T00-00-00Z")
        shutil.rmtree(tmp_path / "store" / "remembered")
        before, calls = files(tmp_path), len(server.requests)
        with viewing(tmp_path) as viewer:
            page = viewer.get(next(link for link in viewer.get("").links if "list?name=drift" in link))
        assert (files(tmp_path), len(server.requests)) == (before, calls)
    assert page.ids == ["002"]
    assert "Fine on the first night." in page.text and "Wrong now." in page.text


def test_no_python_check_is_run_from_a_project_or_a_bundle(project, tmp_path):
    trace = tmp_path / "ran"
    (code := project.dir / "checks.py").write_text(
        f"open({str(trace)!r}, 'w').close()\ndef fine(row):\n    return True\n"
    )
    checks = {"checks": {"kind": "code", "checks": {"fine": {"python": "checks.py:fine"}}}}
    project.write("outputs.jsonl", outputs("v1", range(5))).configure(rubric=None, instruments=checks).evaluate()
    trace.unlink()
    with viewing(project.root, project.reports / "bundle.zip") as viewer:
        assert "checks pass" in viewer.get("item?system=v1&id=i0").text
    with viewing(project.root) as viewer:
        assert "checks pass" in viewer.get("item?system=v1&id=i0").text
        code.write_text(code.read_text() + "\n")
        assert "checks.py changed" in viewer.get("item?system=v1&id=i0").text
    assert not trace.exists()


def test_no_file_is_served_but_the_earlier_reports_and_those_run_no_script(ran):
    (secret := ran.root / "secret.html").write_text("hunter2")
    (history := ran.reports / "history").mkdir()
    (history / "1Z.html").symlink_to(secret)
    (history / "2Z.html").write_text("<script>1</script>")
    paths = ["earlier?name=1Z", "earlier?name=../../../secret", f"earlier?name={secret}", "/secret.html"]
    with viewing(ran.root) as viewer:
        for page in map(viewer.get, [*paths, "../../secret.html", "/suites/%2E%2E/", "suite.yaml"]):
            assert page.status == 404 and "hunter2" not in page.html
        assert viewer.get("earlier?name=2Z").headers["content-security-policy"].startswith("default-src 'none';")


def test_it_answers_only_reads_and_only_under_a_loopback_name(viewer):
    hosts = ["localhost:1", "127.0.0.1", "example.test", "localhost.example.test", "127.0.0.1.example.test"]
    assert [viewer.get("", Host=host).status for host in hosts] == [200, 200, 400, 400, 400]
    assert viewer.get("", "POST").status == 405


def test_a_tampered_bundle_is_not_served(ran, tmp_path):
    bundle = Bundle(ran.reports / "bundle.zip", tmp_path)
    bundle.update_table("tables/ratings/judge.judge.parquet", "UPDATE t SET score = 5 WHERE item_id = 'i17'")
    result = ran.cli("view", bundle.reseal().save(), "--port", 0)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "verification failed" in result.stderr


def test_the_page_of_another_build_cannot_be_checked_and_so_is_not_the_one_shown(ran, tmp_path):
    bundle = Bundle(ran.reports / "bundle.zip", tmp_path)
    bundle.claim_another_build()
    bundle.files["report.html"] = bundle.files["report.html"].replace(b"<h1>", b"<h1>Forged ")
    with viewing(tmp_path, bundle.reseal().save()) as viewer:
        report = viewer.get("report").text
    assert "Forged" not in report and "computed again" in report
