"""Invented logs in the shapes that Inspect AI, promptfoo and lm-evaluation-harness write."""

import json


def inspect_log(path, model, values, *, task="quiz", epochs=1, total=None, scorer="match", **more):
    """A sample for each value, epoch by epoch within each item. The value "error" is a sample that crashed."""
    samples = []
    for number, value in enumerate(values):
        item, epoch = divmod(number, epochs)
        sample = {"id": item, "epoch": epoch + 1, "input": f"{task} {item}?", "target": "42", "metadata": {}}
        if value == "error":
            sample["error"] = {"message": "Timed out."}
        else:
            sample["output"] = {"choices": [{"message": {"role": "assistant", "content": f"{model} says {number}"}}]}
            sample["scores"] = {scorer: {"value": value}}
        samples.append(sample | {key: change(number) for key, change in more.items()})
    results = {"total_samples": total or len(samples), "completed_samples": total or len(samples), "scores": []}
    log = {"version": 2, "eval": {"task": task, "model": model, "config": {"epochs": epochs}}, "results": results}
    path.write_text(json.dumps(log | {"samples": samples}))
    return path


def inspect_header(path, model, accuracy, n):
    """A log that was written without its samples."""
    log = json.loads(inspect_log(path, model, [], total=n).read_text())
    log["results"]["scores"] = [{"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": accuracy}}}]
    path.write_text(json.dumps(log | {"samples": None}))
    return path


def promptfoo_result(column, test, provider, prompt, success, **more):
    return {
        "promptIdx": column,
        "testIdx": test,
        "provider": {"id": provider},
        "prompt": {"raw": f"{prompt} {test}", "label": prompt},
        "testCase": {"vars": {"question": f"Why {test}?"}},
        "response": {"output": f"Because {test}."},
        "success": success,
        "score": float(success),
        "gradingResult": {"pass": success, "reason": "Checked."},
        "failureReason": 0 if success else 1,
    } | more


def with_recorded_mean(path, mean, scorer="match", **more):
    """Give an Inspect log the accuracy in its header."""
    log = json.loads(path.read_text())
    log["results"]["scores"] = [{"name": scorer, "scorer": scorer, "metrics": {"accuracy": {"value": mean}}} | more]
    path.write_text(json.dumps(log))
    return path


def lm_eval_run(folder, model, samples, results, *, size=None, **config):
    folder.mkdir(parents=True)
    date = "2026-01-02T03-04-05.678901"
    summary = {"results": {"quiz": results}, "configs": {"quiz": config}, "model_name": model}
    summary["n-samples"] = {"quiz": {"effective": size or len({sample["doc_id"] for sample in samples})}}
    (folder / f"results_{date}.json").write_text(json.dumps(summary))
    if samples:
        (folder / f"samples_quiz_{date}.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    return folder
