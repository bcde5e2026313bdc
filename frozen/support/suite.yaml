# yaml-language-server: $schema=../../suite.schema.json
# An example. Every text, score and rationale here is invented by a seeded script: no model or person made any of them.
description: >-
  Why does the judge pass 93% of the answers of a support bot, and people 71%?
  An example: all its texts and labels are invented.
outputs: outputs.jsonl

systems:
  v2: {family: openai}
  v2_plain: {family: openai}    # 20 of v2's answers, with the same claims in a plainer form
  rival: {family: google}

rubric:
  scale: pass_fail
  criteria:
    grounded: Every factual claim is stated in the context.
    complete: The answer gives the limit or rule that applies to the customer's plan.
    actionable: The customer can finish the task with the steps given.
    concise: Nothing in the answer is beside the point.
    courteous: The answer is polite and does not blame the customer.
  overall: Would you send this answer to the customer?

# Each differs from the one before in one thing. To judge live, replace `ratings` with `resource` and `model`.
instruments:
  same_family: {kind: model, family: openai, ratings: same_family.csv}
  cross_family: {kind: model, family: anthropic, ratings: cross_family.csv}
  literal: {kind: human, reading: literal, ratings: literal.csv}
  own: {kind: human, reading: own, ratings: own.csv}
  overall: {kind: human, question: overall, ratings: overall.csv}

comparisons:
  v2_vs_rival: {a: v2, b: rival, instrument: cross_family}

ladder: {system: v2, rungs: [same_family, cross_family, literal, own, overall], control: rival}
probe: {original: v2, rewrite: v2_plain, judge: same_family, control: cross_family}

gates:
  no_regression: {comparison: v2_vs_rival, non_inferior: 0.03}
  good_enough: {system: v2, instrument: overall, at_least: 0.55}
