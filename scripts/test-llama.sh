#!/usr/bin/env bash
# Judges through both SDKs against llama.cpp's server. Installs it and a 135M model under .tools/ the first time.
set -euo pipefail
cd "$(dirname "$0")/.."
python=.venv/bin/python
tools=$PWD/.tools/llama
mkdir -p "$tools"

server=$(command -v llama-server || echo "$tools/env/bin/llama-server")
if [ ! -x "$server" ]; then
    command -v micromamba >/dev/null || { echo "Put llama-server or micromamba on PATH." >&2; exit 2; }
    micromamba create --quiet --yes --prefix "$tools/env" --channel conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -f "$tools/smollm2.gguf" ]; then
    "$python" -m venv "$tools/venv"
    "$tools/venv/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
    HF_HUB_DISABLE_TELEMETRY=1 "$tools/venv/bin/python" scripts/make_gguf.py "$tools/smollm2.gguf"
fi

# The messages endpoint ignores a request's schema, so the server is given the reply's grammar.
cat >"$tools/verdict.gbnf" <<'GRAMMAR'
root ::= "{\"evidence\": \"" [a-zA-Z ,.]{1,60} "\", \"verdict\": \"" ("pass" | "fail") "\"}"
GRAMMAR

pids=()
trap 'kill "${pids[@]}" 2>/dev/null; wait' EXIT
start() {
    local variable=$1 port
    shift
    port=$("$python" -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
    "$server" --model "$tools/smollm2.gguf" --host 127.0.0.1 --port "$port" --ctx-size 2048 --parallel 1 --threads 1 \
        --offline --no-ui --api-key llama-test-key "$@" >"$tools/$variable.log" 2>&1 &
    pids+=($!)
    export "$variable=http://127.0.0.1:$port"
}
start LLAMA_URL
start LLAMA_GRAMMAR_URL --grammar-file "$tools/verdict.gbnf"

"$python" -m pytest -m llama tests/judging "$@"
