outputs: outputs.jsonl
rubric:
  scale: pass_fail
  criteria:
    good: The answer is good.
instruments:
  judge:
    kind: model
    resource: loopback
    model: judge-1
  people:
    kind: human
    ratings: ratings.csv
description: Every text and score here is invented.
comparisons:
  ab:
    a: a
    b: b
    instrument: judge
