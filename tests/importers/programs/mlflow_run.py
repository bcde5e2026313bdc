"""Run by MLflow's interpreter. Saves the tables of both its evaluation APIs, and the means that each reports."""

import json
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.genai import scorer
from mlflow.metrics import MetricValue, make_metric

mlflow.set_tracking_uri("sqlite:///mlflow.db")
QUESTIONS = [f"Q{n}" for n in range(20)]
ANSWERS = ["yes" + "!" * (n % 4) for n in range(20)]


@scorer
def exact(outputs, expectations):
    return outputs == expectations["expected_response"]


@scorer
def calm(outputs):
    return "no" if "!!" in outputs else "yes"


@scorer
def brevity(inputs, outputs):
    if inputs["question"] == "Q3":
        raise RuntimeError("The judge is down.")
    return 3 / len(outputs)


rows = [
    {"inputs": {"question": question}, "outputs": answer, "expectations": {"expected_response": "yes"}}
    for question, answer in zip(QUESTIONS, ANSWERS, strict=True)
]
current = mlflow.genai.evaluate(data=rows, scorers=[exact, calm, brevity])
current.result_df.to_csv("genai.csv", index=False)
current.result_df.to_json("genai.json", orient="records", default_handler=str)


def loudness(predictions):
    scores = [1 + text.count("!") for text in predictions]
    return MetricValue(scores, ["Counted."] * len(scores), {"mean": sum(scores) / len(scores)})


earlier = mlflow.models.evaluate(
    data=pd.DataFrame({"inputs": QUESTIONS, "outputs": ANSWERS, "ground_truth": "yes"}),
    predictions="outputs",
    targets="ground_truth",
    extra_metrics=[make_metric(eval_fn=loudness, greater_is_better=True, name="loudness", version="v1")],
)
Path("eval_results_table.json").write_text(json.dumps(earlier.artifacts["eval_results_table"].content))
Path("means.json").write_text(json.dumps(current.metrics | earlier.metrics, default=float))
