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


def run_tool(folder, *command, exit_codes=(0,), **environment):
    """`folder` is the working folder and the home, so that the tool leaves nothing elsewhere."""
    path = os.pathsep.join([str(TOOLS / "node" / "bin"), os.environ["PATH"]])
    (folder / "loopback.cjs").write_text(LOOPBACK_ONLY)
    environment |= {"NODE_OPTIONS": "--require ./loopback.cjs"}
    environment |= OFFLINE | {"PATH": path, "HOME": str(folder)}
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert ran.returncode in exit_codes, ran.stdout + ran.stderr
    return ran.stdout
