#!/usr/bin/env bash
# Opens the report and the Dagster UI in headless Chromium. Installs Playwright, and Chromium if there is none on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
python=.venv/bin/python

if ! "$python" -c 'import playwright' 2>/dev/null; then
    "$python" -m uv pip install --quiet --python "$python" -c constraints.txt playwright ||
        "$python" -m pip install --quiet -c constraints.txt playwright
fi
if ! { command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo "sudo -n")
    { $as_root apt-get update -qq && $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y chromium; } ||
        "$python" -m playwright install --only-shell chromium
fi

"$python" -m pytest -q -m browser tests/browser "$@"
