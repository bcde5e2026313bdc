"""A Dagster instance with a project's definitions loaded once, as the UI has them, and its sensor ticked by hand."""

import dagster as dg

from eval_assets import build_definitions
from support.mirror import dagster_disagreements

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Deployment:
    def __init__(self, project, instance):
        self.project, self.instance, self.cursor = project, instance, None
        self.reload()

    def reload(self):
        self.definitions = build_definitions(self.project.root)

    def edit(self, old, new, file="suite.yaml"):
        path = self.project.dir / file
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))

    def lose_rows(self, system):
        """Gives a function that restores them."""
        path = self.project.dir / "ratings.csv"
        whole = path.read_bytes()
        path.write_bytes(b"".join(line for line in whole.splitlines(True) if f",{system},".encode() not in line))
        return lambda: path.write_bytes(whole)

    @property
    def is_released(self):
        """Asserts that Dagster and the store agree on it, and on all else."""
        assert self.disagreements() == []
        return self.check("report", "released").passed

    def key(self, asset):
        return dg.AssetKey([self.project.name, *asset.split("/")])

    def materialize(self, *assets, tags=None):
        job = self.definitions.resolve_job_def(f"evaluate_{self.project.name}")
        selection = [self.key(asset) for asset in assets] or None
        return job.execute_in_process(
            QUIET, instance=self.instance, asset_selection=selection, raise_on_error=False, tags=tags
        )

    def tick(self):
        """One look of the sensor, with its events recorded as the daemon would."""
        context = dg.build_sensor_context(instance=self.instance, cursor=self.cursor, definitions=self.definitions)
        result = self.definitions.resolve_sensor_def(f"watch_{self.project.name}").evaluate_tick(context)
        self.cursor = result.cursor
        for event in result.asset_events:
            self.instance.report_runless_asset_event(event)
        return result

    def watch(self, looks=4):
        """Let the sensor look, and carry out the runs that it asks for. Gives their number."""
        runs = 0
        for _ in range(looks):
            for request in self.tick().run_requests:
                self.materialize(tags=request.tags)
                runs += 1
        return runs

    def page(self, asset):
        """The metadata on an asset's page: of its latest materialization, or without one of its latest observation."""
        key = self.key(asset)
        found = self.instance.fetch_materializations(key, 1).records or self.instance.fetch_observations(key, 1).records
        event = found[0].asset_materialization or found[0].asset_observation
        return {name: entry.value for name, entry in event.metadata.items()}

    def check(self, asset, name):
        return self.instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(self.key(asset), name)
        ).evaluation

    def disagreements(self):
        return dagster_disagreements(self.project, self.project.name, self.instance)
