"""Running the tools that scripts/test-tools.sh installs, with nothing sent beyond this machine."""

import os
import subprocess
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
OFFLINE = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "RAGAS_DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OPENAI_API_KEY": "none",
}
# promptfoo reports "telemetry disabled" to its makers, so Node.js is held to loopback as well.
LOOPBACK_ONLY = """
const {Socket} = require("node:net"), connect = Socket.prototype.connect;
Socket.prototype.connect = function (...given) {
  if (given.flat()[0].host !== "127.0.0.1") throw new Error("only loopback is allowed");
  return connect.apply(this, given);
};
"""
PYTHON_LOOPBACK_ONLY = """
import sys

def refuse(event, given):
    if event == "socket.getaddrinfo" and given[0] not in ("127.0.0.1", b"127.0.0.1", "localhost", None):
        raise OSError("only loopback is allowed")

sys.addaudithook(refuse)
"""


def run_tool(folder, *command, exit_codes=(0,), **environment):
    """`folder` is the working folder and the home, so that the tool leaves nothing elsewhere."""
    path = os.pathsep.join([str(TOOLS / "node" / "bin"), os.environ["PATH"]])
    (folder / "loopback.cjs").write_text(LOOPBACK_ONLY)
    (folder / "sitecustomize.py").write_text(PYTHON_LOOPBACK_ONLY)
    environment |= {"NODE_OPTIONS": "--require ./loopback.cjs", "PYTHONPATH": str(folder)}
    environment |= OFFLINE | {"PATH": path, "HOME": str(folder)}
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert ran.returncode in exit_codes, ran.stdout + ran.stderr
    return ran.stdout
