"""Writes an Inspect AI log of invented samples, with Inspect's own writer. Run it with Inspect's Python.

Usage: inspect_log.py PATH SAMPLES
"""

import random
import sys

from inspect_ai.log import EvalConfig, EvalDataset, EvalLog, EvalResults, EvalSample, EvalSpec, write_eval_log
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, ModelOutput
from inspect_ai.scorer import Score

MODEL = "mockllm/model"
draw = random.Random(0)


def text(words: int) -> str:
    return " ".join(f"w{draw.randrange(4096):X}" for _ in range(words))


def sample(number: int) -> EvalSample:
    """It has no events, which makes it the lightest sample that Inspect could be asked to show."""
    asked, answer = f"QUESTION {text(30)}", f"{text(80)} ANSWERED"
    return EvalSample(
        id=number,
        epoch=1,
        input=asked,
        target="",
        messages=[ChatMessageUser(content=asked), ChatMessageAssistant(content=answer)],
        output=ModelOutput.from_content(MODEL, answer),
        scores={"judge": Score(value=draw.choice("CCCI"), explanation=text(20))},
    )


path, size = sys.argv[1], int(sys.argv[2])
dataset = EvalDataset(name="invented", samples=size, sample_ids=list(range(1, size + 1)))
spec = EvalSpec(created="2026-01-01T00:00:00+00:00", task="invented", dataset=dataset, model=MODEL, config=EvalConfig())
results = EvalResults(total_samples=size, completed_samples=size)
write_eval_log(
    EvalLog(status="success", eval=spec, results=results, samples=list(map(sample, dataset.sample_ids))), path
)
