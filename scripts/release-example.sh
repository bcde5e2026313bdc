#!/bin/sh
# Writes the locks of the `assistant` example by going through its weeks: v1 to v3 are promoted, and v4 is the candidate.
set -eu
example="$(cd "$(dirname "$0")/.." && pwd)/frozen/assistant"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
suite="$scratch/frozen/assistant"
mkdir -p "$suite/outputs"
cp "$example/suite.yaml" "$suite"
for version in v1 v2 v3 v4; do
  cp "$example/outputs/$version.jsonl" "$suite/outputs"
  # The first run is withheld, since there is no release to compare with yet.
  eval-assets run --project "$scratch" || [ $version = v1 ]
  [ $version = v4 ] || eval-assets promote assistant --project "$scratch"
done
rm -rf "$example/locks"
cp -R "$suite/frozen.lock" "$suite/locks" "$example"
