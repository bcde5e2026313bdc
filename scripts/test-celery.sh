#!/usr/bin/env bash
# Installs the celery extra, Redis and PostgreSQL, and runs the tests that start them with two workers.
set -euo pipefail
cd "$(dirname "$0")/.."

.venv/bin/pip install -q -c constraints.txt -e '.[celery]'
export PATH="$PWD/.tools/servers/bin:$PATH"
if ! type redis-server initdb postgres pg_isready >/dev/null 2>&1; then
  if ! type micromamba >/dev/null 2>&1; then
    echo "Put Redis's and PostgreSQL's programs on PATH, or install micromamba, which will fetch them." >&2
    exit 1
  fi
  micromamba create -q -y -p "$PWD/.tools/servers" -c conda-forge postgresql redis-server
fi
.venv/bin/pytest -q -m celery "$@"
