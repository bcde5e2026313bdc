"""The `assistant` example: four versions of an invented shop assistant that looks up orders with a tool."""

import json
import random

PRODUCTS = ["kettle", "desk lamp", "rain jacket", "backpack", "toaster", "yoga mat", "headset", "tent"]
# The topic, what the customer says, the field that answers it, its values, and the answer.
REQUESTS = [
    ("delivery", "Where is my {product}? The order is {order}.", "arrives", ["Monday", "Wednesday", "Friday"], "Your {product} arrives on {value}."),
    ("refund", "I sent back the {product} from order {order}. How much do I get?", "refund", ["$18", "$42", "$75"], "You get {value} back for the {product}."),
    ("return", "Until when can I return the {product}? It is order {order}.", "return_by", ["3 May", "17 May", "2 June"], "You can return the {product} until {value}."),
    ("warranty", "How long is the warranty on the {product} in order {order}?", "warranty", ["six months", "one year", "two years"], "The {product} is covered for {value}."),
]  # fmt: skip
FAULTS = {
    "guess": "It answers without looking the order up, and its guess is wrong.",
    "misread": "The tool gave {right}, but the answer says {value}.",
    "brush-off": "It has the answer from the tool, but sends the customer elsewhere.",
}
# Each version's number of items, the share that it gets wrong, how many easy ones it breaks, and its usual latency.
VERSIONS = {
    "v1": (120, 0.25, 0, 950),
    "v2": (120, 0.15, 2, 900),
    "v3": (150, 0.11, 1, 700),
    "v4": (160, 0.04, 3, 760),
}


def _turns(item: dict, fault: str | None, value: str) -> list[dict]:
    answer = item["answer"].format(product=item["product"], value=value)
    reply = {"role": "assistant", "content": "Please write to our support team." if fault == "brush-off" else answer}
    if fault == "guess":
        return [reply]
    function = {"name": "lookup_order", "arguments": json.dumps({"order": item["order"]})}
    return [
        {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "call_1", "content": json.dumps({item["field"]: item["right"]})},
        reply,
    ]


def _items(rng: random.Random, count: int) -> list[dict]:
    items = []
    for order in rng.sample(range(1000, 10000), count):
        topic, question, field, values, answer = rng.choice(REQUESTS)
        right, wrong = rng.sample(values, 2)
        about = {"product": rng.choice(PRODUCTS), "order": f"A-{order}"}
        items.append(
            about
            | {"topic": topic, "question": question.format(**about), "field": field, "answer": answer}
            | {"right": right, "wrong": wrong, "ease": rng.random()}
        )
    return items


def tables() -> dict[str, list[dict]]:
    rng = random.Random(5)
    items, files = _items(rng, max(size for size, *_ in VERSIONS.values())), {}
    for system, (size, share_wrong, broken, latency) in VERSIONS.items():
        slips = rng.sample([number for number, item in enumerate(items[:120]) if item["ease"] > 0.5], broken)
        rows = files[f"outputs/{system}.jsonl"] = []
        for number, item in enumerate(items[:size]):
            fault = rng.choice(list(FAULTS)) if item["ease"] < share_wrong or number in slips else None
            value = item["wrong" if fault else "right"]
            rows.append(
                {
                    "item_id": f"case-{number + 1:03}",
                    "system": system,
                    "topic": item["topic"],
                    "input": [{"role": "user", "content": item["question"]}],
                    "output": _turns(item, fault, value),
                    "latency_ms": round(latency * rng.lognormvariate(0, 0.3)),
                    "judge": "invented-judge",
                    "helpful": "fail" if fault else "pass",
                    "rationale": FAULTS.get(fault, "It matches the tool.").format(right=item["right"], value=value),
                }
            )
    return files
