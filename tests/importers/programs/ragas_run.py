"""Run by ragas's interpreter. Saves its results in each way that pandas offers, and the means that ragas reports."""

import json
from pathlib import Path

from ragas import EvaluationDataset, evaluate
from ragas.metrics import ExactMatch, NonLLMStringSimilarity, StringPresence

rows = [
    {
        "user_input": f"Q{n}",
        "retrieved_contexts": [f"It's {n}.", "B"],
        "response": "yes" + "!" * (n % 4),
        "reference": "yes",
    }
    for n in range(20)
]
result = evaluate(EvaluationDataset.from_list(rows), [ExactMatch(), StringPresence(), NonLLMStringSimilarity()])
frame = result.to_pandas()
frame.to_csv("results.csv")
frame.to_parquet("results.parquet")
frame.to_json("results.jsonl", orient="records", lines=True)
for orient in ("columns", "index", "records", "split", "table"):
    frame.to_json(f"results-{orient}.json", orient=orient)
Path("means.json").write_text(json.dumps(result._repr_dict))
