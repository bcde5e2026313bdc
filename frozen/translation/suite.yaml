# yaml-language-server: $schema=../../suite.schema.json
# An example. Every text and score here is invented by a seeded script: no model or person made any of them.
description: >-
  Can a distilled English-to-French model replace the large one?
  An example: all its texts and labels are invented.
outputs: outputs.jsonl

systems:
  legacy: {reported: {instrument: judge, mean: 4.31, n: 100}}   # its per-item rows were not kept

rubric:
  scale: [1, 5]
  criteria:
    accuracy: The translation says what the source says, no more and no less.
    fluency: The translation reads as natural French.

instruments:
  judge: {kind: model, ratings: ratings.csv}

# No design is declared: each follows from which sentences the two systems were given.
comparisons:
  vs_small: {a: distilled, b: small, instrument: judge}     # paired, and it separates
  vs_large: {a: distilled, b: large, instrument: judge}     # paired, and it does not
  vs_vendor: {a: distilled, b: vendor, instrument: judge}   # the same ids but other sentences: independent
  vs_legacy: {a: distilled, b: legacy, instrument: judge}   # only a mean: blocked

slices: [domain]

gates:
  beats_small: {comparison: vs_small, superior: true}
  keeps_up: {comparison: vs_large, non_inferior: 0.25}
