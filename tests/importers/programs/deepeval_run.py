"""Run by DeepEval's interpreter. Saves a test run, and the mean of each metric in DeepEval's own results."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

from deepeval import evaluate
from deepeval.evaluate import DisplayConfig, ErrorConfig
from deepeval.metrics import BaseMetric, ExactMatchMetric
from deepeval.test_case import LLMTestCase


class Brevity(BaseMetric):
    """Stands for a judge, which fails on one case."""

    __name__ = "Brevity"

    def __init__(self):
        self.threshold, self.evaluation_model = 0.5, "gpt-4o"

    def measure(self, case, **_):
        if case.input == "Q3":
            raise RuntimeError("The judge is down.")
        self.score = int(case.input[1:]) / 40
        self.success = self.score >= self.threshold
        return self.score

    async def a_measure(self, case, **_):
        return self.measure(case)


cases = [
    LLMTestCase(input=f"Q{n}", actual_output="yes" if n < 30 else "no", expected_output="yes", retrieval_context=["A."])
    for n in range(40)
]
result = evaluate(
    cases,
    [ExactMatchMetric(), Brevity()],
    hyperparameters={"model": "tiny"},
    error_config=ErrorConfig(ignore_errors=True),
    display_config=DisplayConfig(show_indicator=False, print_results=False, results_folder="results"),
)
scores = defaultdict(list)
for metric in (metric for case in result.test_results for metric in case.metrics_data if metric.score is not None):
    scores[metric.name].append(metric.score)
Path("means.json").write_text(json.dumps({name: mean(values) for name, values in scores.items()}))
