#!/bin/sh
# Runs the tests that use other tools' current releases, after installing those under .tools/.
# Needs LibreOffice Calc (soffice), and Node.js 22.22+ or micromamba. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
python=.venv/bin/python

python_tool() {
    folder=.tools/$1
    shift
    if [ ! -e "$folder/installed" ]; then
        "$python" -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
        touch "$folder/installed"
    fi
}

command -v soffice > /dev/null || { echo "Install LibreOffice Calc first: soffice is not on the PATH." >&2; exit 2; }
python_tool inspect inspect-ai openai
python_tool deepeval deepeval
# ragas 0.4.3 imports a module that later releases of langchain-community no longer have.
python_tool ragas ragas "langchain-community<0.4.2" pandas rapidfuzz
python_tool mlflow mlflow
python_tool label-studio label-studio-sdk
python_tool lm-eval "lm_eval[api]"

PATH=$PWD/.tools/node/bin:$PATH
if ! node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b < 22022 ? 1 : 0)'; then
    micromamba create --quiet --yes --prefix "$PWD/.tools/node" --channel conda-forge "nodejs=24"
    hash -r
fi
if [ ! -e .tools/promptfoo/installed ]; then
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/promptfoo promptfoo@latest
    touch .tools/promptfoo/installed
fi

exec "$python" -m pytest -m tools "$@"
