# yaml-language-server: $schema=../../suite.schema.json
# An example. Every conversation, score and latency here is invented by a seeded script: no model or person made any of them.
description: >-
  Is this week's shop assistant as good as the last release?
  An example: all its conversations and labels are invented.
outputs: outputs/*.jsonl    # one file for each version, with the judge's verdicts in the same rows

rubric:
  scale: pass_fail
  criteria:
    helpful: The reply answers the customer's question, and agrees with what the tool returned.

instruments:
  # To judge live, replace `ratings` and `columns` with `resource` and `model`, and add `stop: when_settled`.
  judge: {kind: model, ratings: outputs/*.jsonl, columns: {rater: judge}}
  checks:
    kind: code
    checks:
      looked_up: {calls_tool: lookup_order}
  latency: {kind: measure, column: latency_ms, better: lower, unit: ms}

comparisons:
  regression: {a: $candidate, b: $released, instrument: judge}

gates:
  no_regression: {comparison: regression, non_inferior: 0.03}
  uses_the_tool: {system: $candidate, instrument: checks, at_least: 0.8}
  fast: {system: $candidate, instrument: latency, quantile: 0.95, at_most: 2500}
