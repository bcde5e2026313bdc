"""A live project's files as release 0.1 would have left them: no lock, nothing unwrapped, and no cut prompt noticed."""

import json
import urllib.request

from eval_assets.judging.envelopes import read_envelope

NAMES = ["2027-01-01T00-00-00Z", "2027-01-02T00-00-00Z"]


def _ask(judge, call):
    path = "/chat/completions" if judge.resource.protocol == "openai" else "/v1/messages"
    body = {"model": judge.model, "messages": [{"role": "user", "content": call.shared_part + call.own_part}]}
    with urllib.request.urlopen(judge.base_url + path, json.dumps(body).encode()) as response:
        reply = read_envelope(judge.resource.protocol, response.read().decode())
    cause = reply.cause or (None if reply.text.startswith("{") else "unparseable")
    return {
        "score": None if cause else int(json.loads(reply.text)["verdict"] == "pass"),
        "cause": cause,
        "reply": reply.raw if cause else reply.text,
        "returned_model": reply.model,
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
        "cost": judge.prices.of(reply.usage, batch=False),
        "shared": False,
    }


def judge_as_released(project, server, rounds=1):
    """Pins the first round, and clears the server's requests."""
    (judge,) = (judge.as_released for judge in project.judges())
    store, index = project.rounds(), {}
    store.dir.mkdir(parents=True)
    for name in NAMES[:rounds]:
        answered, rows = {}, []
        for call in judge.calls():
            unpaid = {"input_tokens": 0, "output_tokens": 0, "cost": 0.0, "shared": True}
            key = call.slot.key
            answer = answered[key] | unpaid if key in answered else answered.setdefault(key, _ask(judge, call))
            rows.append(call.slot._asdict() | answer | {"rater": judge.model, "round": name})
            rows[-1]["judged_at"] = f"{name[:10]}T00:00:01.000+00:00"
        store.file(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        missing = sum(row["score"] is None for row in rows)
        index[name] = {"setup": judge.setup, "verdicts": len(rows), "missing": missing}
        index[name] |= {"mean": None, "cost": None, "models": []}
    store.index_file.write_text(json.dumps(index))
    store.pinned_file.parent.mkdir()
    store.pinned_file.write_bytes(store.file(NAMES[0]).read_bytes())
    server.requests = []
