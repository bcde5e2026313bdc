import json
import re
import shutil
import zipfile

import pytest
from support.judge_server import INPUT_TOKENS, JudgeServer, verdict
from support.live_project import LiveProject
from support.projects import Project, outputs
from support.reports import Bundle, page_text, two_systems

from eval_assets.readers import column_name

RATINGS = "tables/ratings/judge.judge.parquet"


@pytest.fixture
def bundle(released, tmp_path):
    return Bundle(released.reports / "bundle.zip", tmp_path)


def test_a_bundle_verifies_with_no_project_and_gives_the_pages_fingerprint(example, project, tmp_path):
    shutil.rmtree(project.root)
    result = project.cli("verify", shutil.copy(example.reports / "bundle.zip", tmp_path))
    assert result.exit_code == 0, result.output
    assert re.search(r"Fingerprint: \w{32}", result.stdout)[0] in page_text(example)
    assert not project.root.exists()


def test_a_bundle_carries_the_sources_of_recomputed_stages_and_no_others(example, tmp_path):
    bundle = Bundle(example.reports / "bundle.zip", tmp_path)
    locks = [example.dir / "locks" / "rewrites.json", *example.dir.glob("locks/looks.*.json")]
    carried = {name: content for name, content in bundle.files.items() if name.startswith("sources/")}
    assert carried == {f"sources/{lock.relative_to(example.root)}": lock.read_bytes() for lock in locks}


def test_a_bundle_that_was_only_zipped_again_verifies(bundle, released):
    assert released.cli("verify", bundle.save()).exit_code == 0
    assert "120 ratings" in released.cli("verify", "reports/demo/bundle.zip").stdout


@pytest.mark.parametrize(
    ("table", "statement", "named"),
    [
        (RATINGS, "UPDATE t SET score = 0 WHERE item_id = 'i7' AND system = 'new'", "item_id 'i7'"),
        (RATINGS, "UPDATE t SET rationale = 'Fine.' WHERE system = 'old'", "judge/judge: the rows of old"),
        ("tables/items/items.old.parquet", "DELETE FROM t WHERE item_id = 'i3'", "items/old: the table items"),
        ("tables/outputs/frozen.parquet", "UPDATE t SET output = 'x' WHERE item_id = 'i5'", "output of item 'i5'"),
        ("tables/outputs/frozen.parquet", "UPDATE t SET input = 'x' WHERE item_id = 'i6'", "input of item 'i6'"),
        ("tables/outputs/frozen.parquet", "UPDATE t SET context = 'x' WHERE item_id = 'i8'", "context of item 'i8'"),
        ("tables/intervals/interval.ab.parquet", "UPDATE t SET low = 0.39", "interval/ab: the table intervals"),
        (RATINGS, "ALTER TABLE t DROP COLUMN score", "judge/judge: the rows of new, old"),
    ],
)
def test_a_changed_row_is_named_even_with_its_hashes_updated(bundle, released, table, statement, named):
    bundle.update_table(table, statement)
    result = released.cli("verify", bundle.save())
    assert result.exit_code == 1
    assert named in result.stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("report.html", "+40.0", "+45.0", "report.html, line"),
        ("results.json", '"n": 60', '"n": 600', "results.json: scores.new.judge.n is 600"),
        ("lineage.json", '"shared": 60', '"shared": 61', "design/ab: shared is 61"),
        ("suite.json", '"superior": true', '"non_inferior": 0.1', "gates.wins.non_inferior"),
        ("suite.json", '"ab"', '"other"', "interval/other"),
        ("manifest.json", '"made_at": "2', '"made_at": "1', "report.html, line"),
    ],
)
def test_a_changed_setting_number_or_page_is_named(bundle, released, name, old, new, named):
    bundle.replace(name, old, new)
    result = released.cli("verify", bundle.save())
    assert result.exit_code == 1
    assert named in result.stdout


def test_a_file_that_was_added_or_removed_is_named(bundle, released):
    bundle.files["index.html"] = bundle.files.pop(RATINGS)
    result = released.cli("verify", bundle.save(rehash=False))
    assert result.exit_code == 1
    assert f"{RATINGS} is missing" in result.stdout
    assert "index.html is not part of the release" in result.stdout


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("../escaped.txt", b"x", "points outside"),
        ("manifest.json", b"[", "manifest.json"),
        ("lineage.json", b'{"frozen": 1}', "lineage.json"),
        ("suite.json", b"{}", "suite.json"),
        ("manifest.json", b'{"format": 99}', "Upgrade eval-assets"),
    ],
)
def test_a_malformed_bundle_gets_a_plain_error(bundle, released, name, content, why):
    bundle.files[name] = content
    result = released.cli("verify", bundle.save(rehash=False))
    assert result.exit_code == 2
    assert why in result.stderr


def test_names_in_the_lineage_cannot_place_a_file_elsewhere(bundle, released):
    bundle.replace("lineage.json", json.loads(bundle.files["lineage.json"])["frozen"]["version"], "../../../escaped")
    assert released.cli("verify", bundle.save()).exit_code == 2


def test_a_damaged_absent_or_swollen_zip_gets_a_plain_error(released, tmp_path, monkeypatch):
    whole = (released.reports / "bundle.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:5000])
    (tmp_path / "flipped.zip").write_bytes(whole.replace(b"+40.0", b"+41.0"))
    monkeypatch.setattr("eval_assets.report.verify.archive.LARGEST_TEXT", 1_000_000)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", bytes(5_000_000))
    for name, why in {"cut": "damaged", "flipped": "CRC", "bomb": "would unpack", "absent": "is not a file"}.items():
        result = released.cli("verify", tmp_path / f"{name}.zip")
        assert (result.exit_code, why in result.stderr) == (2, True), result.output


def test_the_page_beside_the_bundle_is_checked(released):
    page, bundle = released.reports / "report.html", released.reports / "bundle.zip"
    written = page.read_bytes()
    page.write_bytes(written.replace(b"\n", b"\r\n"))
    assert f"{page} is the same as the page in the bundle" in released.cli("verify", bundle).stdout
    page.write_bytes(written.replace(b"+40.0", b"+45.0"))
    for given in (bundle, page):
        result = released.cli("verify", given)
        assert result.exit_code == 1
        assert re.search(r"report.html, line \d+, has .*\+45.0.*\+40.0", result.stdout)


def test_a_page_kept_elsewhere_is_checked_only_when_it_is_given(released, example, tmp_path):
    bundle = shutil.copy(released.reports / "bundle.zip", tmp_path / "kept.zip")
    page = shutil.copy(released.reports / "report.html", tmp_path / "mailed.html")
    assert "No page outside the bundle was checked" in released.cli("verify", bundle).stdout
    assert "mailed.html is the same as" in released.cli("verify", bundle, "--page", page).stdout
    other = released.cli("verify", bundle, "--page", example.reports / "report.html")
    assert (other.exit_code, "is not this bundle's page" in other.stdout) == (1, True)
    assert "has no bundle.zip beside it" in released.cli("verify", page).stderr
    assert "absent.html is not a file" in released.cli("verify", bundle, "--page", "absent.html").stderr


def test_a_bundle_verifies_after_an_input_was_corrected_and_frozen(tmp_path):
    with JudgeServer() as server:
        live = LiveProject(tmp_path, server.base_url(), items=6)
        project = Project(live.write())
        project.evaluate()
        live.outputs[2]["input"] = "A corrected question?"
        live.outputs[3]["context"] = "A new context."
        live.write()
        assert project.cli("freeze", "demo").exit_code == 0
        assert project.evaluate()["release"] == "released"
    result = project.cli("verify", project.reports / "bundle.zip")
    assert result.exit_code == 0, result.output


def test_a_bundle_holds_only_the_columns_that_the_suite_names(project, tmp_path):
    columns = {"Topic Area": lambda i: f"topic-{i % 2}", "thread": str, "email": lambda i: f"person{i}@example.test"}
    two_systems(project, slices=["Topic Area"], cluster="thread")
    project.write("outputs.jsonl", [row for name in ("new", "old") for row in outputs(name, range(60), **columns)])
    project.evaluate()
    bundle = Bundle(project.reports / "bundle.zip", tmp_path)
    kept = bundle.rows("tables/outputs/frozen.parquet", "DISTINCT map_keys(extra)")
    assert kept == [(["thread", column_name("Topic Area")],)]
    for name, content in bundle.files.items():
        assert "example.test" not in str(bundle.rows(name, "*") if name.endswith(".parquet") else content)
    assert project.query("SELECT count(extra['email']) FROM outputs") == [(120,)]
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0


def test_a_withheld_page_names_no_folder_of_the_machine(project, tmp_path):
    (outside := tmp_path / "private folder").mkdir()
    (outside / "scores.csv").write_text("item_id,system,criterion,score\ni1,new,good,excellent\n")
    judge = {"kind": "model", "ratings": str(outside / "*.csv")}
    gate = {"system": "new", "instrument": "judge", "at_least": 0.5}
    two_systems(project, instruments={"judge": judge}, comparisons={}, gates={"good": gate})
    assert "private folder/scores.csv, row 2" in project.cli("run").stderr
    assert "elsewhere/scores.csv, row 2" in page_text(project)
    for path in project.reports.iterdir():
        assert "private" not in path.read_text(encoding="utf-8")


def test_sources_outside_the_project_are_bundled_without_their_paths(project, tmp_path):
    (outside := tmp_path / "private-folder").mkdir()
    two_systems(project)
    for name in ("outputs.jsonl", "ratings.csv"):
        shutil.copy(project.dir / name, outside)
    judge = {"kind": "model", "ratings": "../../../private-folder/*.csv"}
    two_systems(project, outputs=str(outside / "outputs.jsonl"), instruments={"judge": judge}).evaluate()
    shutil.rmtree(outside)
    content = (project.reports / "bundle.zip").read_bytes()
    assert b"private-folder" not in content
    assert tmp_path.name.encode() not in content
    assert project.cli("verify", project.reports / "bundle.zip").exit_code == 0


def test_a_live_judge_is_reported_and_verified_without_a_call_or_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "sk-secret-one")
    with JudgeServer() as server:
        live = LiveProject(tmp_path / "live", server.base_url(), items=10)
        live.resource["api_key_env"] = "JUDGE_KEY"
        # A dollar a call, whatever number of input tokens the server reports.
        price = {"input": 1e6 / INPUT_TOKENS, "output": 0}
        params = {"gateway": {"api_key": "sk-secret-two", "via": "https://me:sk-secret@example.test"}, "effort": "low"}
        live.settings.update(price=price, params=params)
        live.config["budget"] = {"dollars": 100}
        project = Project(live.write())
        project.evaluate()
        assert "judge: not checked" in page_text(project)
        server.answer = lambda request: verdict("fail", "It has <b>changed</b>.")
        live.judge(rejudge=True)
        project.evaluate()
    text = page_text(project)
    assert "the judge has drifted" in text.partition("Each number")[0]
    assert "Mean verdict in each of 2 rounds" in text
    assert "It has <b>changed</b>." in text
    assert "judge $50.00 $50.00 2 $100.00" in text
    assert "prompt version" in project.cli("explain", "demo", "v1").stdout

    bundle = Bundle(project.reports / "bundle.zip", tmp_path)
    for secret in ("sk-secret", str(tmp_path), f"127.0.0.1:{server.port}"):
        assert not any(secret.encode() in content for content in bundle.files.values())
    assert bundle.json("suite.json")["instruments"]["judge"]["params"]["effort"] == "low"
    assert project.cli("verify", bundle.save()).exit_code == 0
    latest = max(name for name in bundle.files if name.endswith("Z.jsonl"))
    bundle.files[latest] = re.sub(rb'"score": ?0(\.0)?', b'"score":1', bundle.files[latest])
    assert "drift/judge: " in project.cli("verify", bundle.save()).stdout
