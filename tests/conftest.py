import compileall
import gc
import os
import signal
from pathlib import Path
from unittest.mock import patch

import pytest
from alembic.script import ScriptDirectory
from support.projects import UNWRITTEN_CATALOGUES, Project

from eval_assets import sql
from eval_assets.engine.engine import Engine, code_hash

WITH_EVERY_DATABASE = {"store", "cli", "browser", "workers"}
"""The folders of the tests that `fewer_databases` leaves alone, as it does any run in a process of its own."""

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
# A shell ignores SIGINT in a background job. The processes that tests start would inherit that, and never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)
# As in the command: the collector would otherwise walk Dagster's million objects again and again.
gc.set_threshold(100_000)
# Many tests start the command, and where Python writes no bytecode each would compile the package afresh.
compileall.compile_dir(Path(__file__).parents[1] / "eval_assets", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def migration_scripts_read_once():
    """Every new Dagster database would read all of Dagster's migration scripts, twice."""
    read, known = ScriptDirectory.from_config, {}

    def from_config(config):
        return known.setdefault(config.get_main_option("script_location"), read(config))

    with patch.object(ScriptDirectory, "from_config", from_config):
        yield


@pytest.fixture(autouse=True)
def no_system_certificates(request, monkeypatch):
    """Every judge's client would read them all. Only the tests that install packages call a host they vouch for."""
    if not any(map(request.node.get_closest_marker, ("install", "tools"))):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(Path(__file__).parent))


@pytest.fixture(scope="session")
def one_database():
    with sql.connect() as con:
        # The files of past tests would otherwise stay in memory.
        con.execute("SET enable_external_file_cache = false")
        # Small tables are never split among threads, so waking a second one only costs time.
        con.execute("SET threads = 1")
        yield con


@pytest.fixture(autouse=True)
def fewer_databases(request, monkeypatch, one_database):
    """Starting DuckDB and writing store/lineage.duckdb take a third of the time of a small suite's run.

    So in most tests the engines share one database, and `Project.query` reads the views in memory. A stage's tables
    belong to its cursor either way.
    """
    own_database = Engine.database.func

    def database(engine):
        # The engine that verifies a bundle locks its database for good.
        return one_database.cursor() if engine.code == code_hash() else own_database(engine)

    def note_catalogue(store, tables):
        UNWRITTEN_CATALOGUES[store.project.root.resolve()] = store, tables

    if request.path.parent.name not in WITH_EVERY_DATABASE and not request.node.get_closest_marker("faults"):
        monkeypatch.setattr(Engine.database, "func", database)
        for module in ("runs", "working_ahead"):
            monkeypatch.setattr(f"eval_assets.{module}.ensure_catalogue", note_catalogue)
    yield
    UNWRITTEN_CATALOGUES.clear()


@pytest.fixture
def project(tmp_path):
    """An empty project, whose suite is named `demo`."""
    return Project(tmp_path / "project")
