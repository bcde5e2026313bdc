"""What `stop: when_settled` saves and risks, for a non-inferiority gate with a margin of 0.03 of the scale.

python benchmarks/stopping.py [--runs N] [--real PROJECT] [--loopback N]

PROJECT is a project with recorded judges' scores, which are resampled. With --loopback, that many data sets are also
run through the product, against a judge on loopback HTTP, and must come out as simulated.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory

import numpy as np

import eval_assets
from eval_assets import sql, stats
from eval_assets.analyses.claims import Bounds
from eval_assets.readers import load_outputs
from eval_assets.release import project_at
from eval_assets.stats.stopping import confidence_with, planned_looks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

MARGIN, CONFIDENCE, FEW_DIFFER = 0.03, 0.95, 0.02
SIZES = (5_000, 20_000)
POWERS = (0.5, 0.8, 0.95)


@dataclass(frozen=True)
class Population:
    """Scores run from 0 to 1."""

    name: str
    alike: np.ndarray
    """The scores of items on which two systems agree."""
    unlike: np.ndarray
    """The lower and the higher score of items on which they differ."""
    differing: float

    @property
    def gaps(self):
        return self.unlike[:, 1] - self.unlike[:, 0]

    def draw(self, rng, size, differing, difference):
        """Which system gets the higher score is random, with the odds that give the true `difference`."""
        a_wins = (1 + difference / (differing * self.gaps.mean())) / 2
        pairs, side = self.unlike[rng.integers(len(self.unlike), size=size)], (rng.random(size) < a_wins).astype(int)
        same, differs, rows = rng.choice(self.alike, size), rng.random(size) < differing, np.arange(size)
        return np.where(differs, pairs[rows, side], same), np.where(differs, pairs[rows, 1 - side], same)

    def difference_with_power(self, size, power):
        spread = np.sqrt((self.differing * np.mean(self.gaps**2) - MARGIN**2) / size)
        return spread * (NormalDist().inv_cdf((1 + CONFIDENCE) / 2) + NormalDist().inv_cdf(power)) - MARGIN


PASS_FAIL = Population("pass/fail", np.array([0.0, 1, 1, 1, 1]), np.array([[0.0, 1]]), 0.1)


def real_populations(path):
    """Every two systems' scores from one judge on one input, in each suite whose systems share their inputs."""
    project = project_at(path)
    for name in project.suite_names():
        suite = project.suite(name)
        grading = suite.config.grading(next(iter(suite.config.instruments)))
        (low, high), combine = grading.scale.bounds, {"all": "min", "any": "max", "mean": "avg"}[grading.combine]
        with sql.connect() as con:
            pairs = con.execute(
                f"""WITH scores AS (
                        SELECT system, rater, (o.input, o.context) AS item,
                               ({combine}(try_cast(score AS DOUBLE)) - {low}) / {high - low} AS s
                        FROM read_csv(?, all_varchar = true) JOIN {load_outputs(con, suite)} o USING (system, item_id)
                        WHERE rater_kind = 'model' AND list_contains(?, criterion) GROUP BY 1, 2, 3, item_id)
                    SELECT least(a.s, b.s), greatest(a.s, b.s) FROM scores a JOIN scores b USING (rater, item)
                    WHERE a.system < b.system AND a.s + b.s IS NOT NULL ORDER BY ALL""",
                [str(suite.dir / "ratings.csv"), list(grading.criteria)],
            ).fetchall()
        if len(pairs := np.array(pairs)) >= 1000:
            differs = pairs[:, 1] > pairs[:, 0]
            yield Population(name, pairs[~differs, 0], pairs[differs], differs.mean())


def gate(a, b, confidence):
    interval = stats.paired_interval(a, b, scale=(0, 1), confidence=confidence)
    return Bounds(floor=-MARGIN).status(interval.low, interval.high), interval


def stop_early(a, b):
    for size, share in planned_looks(len(a)):
        status, interval = gate(a[:size], b[:size], confidence_with(CONFIDENCE, share))
        if status != "inconclusive":
            break
    return status, interval


def simulate(population, size, differing, difference, runs):
    """The saving in calls, and the share of passes with early stopping and without."""
    rng, judged, passes, passes_on_all = np.random.default_rng(0), 0, 0, 0
    for _ in range(runs):
        a, b = population.draw(rng, size, differing, difference)
        status, interval = stop_early(a, b)
        judged, passes = judged + interval.n, passes + (status == "pass")
        passes_on_all += gate(a, b, CONFIDENCE)[0] == "pass"
    return size * runs / judged, passes / runs, passes_on_all / runs


def report(population, runs):
    for size in SIZES:
        usual = population.differing
        cases = [("equal", FEW_DIFFER, 0.0), ("equal", usual, 0.0), ("worse by the margin", usual, -MARGIN)]
        cases += [(f"power near {p:.0%}", usual, population.difference_with_power(size, p)) for p in POWERS]
        for case, differing, difference in cases:
            # A risk of 2.5% takes more runs to measure than a saving does.
            repeats = runs * (5 if difference == -MARGIN else 1)
            saving, early, whole = simulate(population, size, differing, difference, repeats)
            print(
                f"{population.name:17} {size:6,} {case:20} {differing:6.0%} {difference:+10.4f} {saving:11.1f}x "
                f"{early:15.2%} {whole:11.2%}",
                flush=True,
            )


def over_loopback(seed):
    """One data set through the whole product. The simulation is given its scores in the order of the items' hashes."""
    from support.judge_server import JudgeServer, verdict
    from support.live_project import LiveProject

    differing, difference = [(FEW_DIFFER, 0.0), (0.1, 0.0), (0.2, -0.1)][seed % 3]
    a, b = PASS_FAIL.draw(np.random.default_rng(seed), SIZES[0], differing, difference)

    def answer(request):
        item, is_new = re.search(r"Answer (\d+)(!?)", request.prompt).groups()
        return verdict("pass" if (a if is_new else b)[int(item)] else "fail")

    with JudgeServer() as server, TemporaryDirectory() as folder:
        server.answer = answer
        live = LiveProject(folder, server.base_url(), items=len(a), systems=("old", "new"))
        live.settings["stop"] = "when_settled"
        live.config["rubric"]["criteria"] = {"correct": "The answer is correct."}
        live.config["comparisons"] = {"change": {"a": "new", "b": "old", "instrument": "judge"}}
        live.config["gates"] = {"holds": {"comparison": "change", "non_inferior": MARGIN}}
        result = eval_assets.open_project(live.write()).run("demo")
        order = result.table("outputs").query("system == 'new'").sort_values("item_hash").item_id.astype(int)
        calls, real = len(server.requests), result.gates["holds"]
    status, interval = stop_early(a[order], b[order])
    print(f"product:   {real.status} after {calls:,} calls, [{real.low:+.6f}, {real.high:+.6f}]")
    print(f"simulated: {status} after {2 * interval.n:,} calls, [{interval.low:+.6f}, {interval.high:+.6f}]")
    assert (real.status, calls) == (status, 2 * interval.n)
    assert np.allclose([real.low, real.high, real.confidence], [interval.low, interval.high, interval.confidence])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--loopback", type=int, default=3)
    options = parser.parse_args()
    for seed in range(options.loopback):
        over_loopback(seed)
    print("scores             items systems              differ difference fewer calls  passes, early  judging all")
    for population in [PASS_FAIL, *(real_populations(options.real) if options.real else ())] if options.runs else ():
        report(population, options.runs)


if __name__ == "__main__":
    main()
