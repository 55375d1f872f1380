"""Runs a command against a loopback stand-in for Claude, and fails unless the picture that it saves also reached the model."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

CALL: dict[str, Any] = {"type": "tool_use", "id": "call_1", "name": "picture_maker", "input": {"prompt": "a cat"}}
received: list[bytes] = []


class Claude(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        if len(messages) == 1:
            reply = {"content": [CALL], "stop_reason": "tool_use"}
        else:
            blocks = messages[-1]["content"][0]["content"]
            received.extend(base64.b64decode(block["source"]["data"]) for block in blocks if block["type"] == "image")
            reply = {"content": [{"type": "text", "text": "A cat."}], "stop_reason": "end_turn"}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"type": "message", "role": "assistant", **reply}).encode())


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Claude)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ANTHROPIC_API_KEY": "not-a-key"}
    subprocess.run(sys.argv[1:], env={**os.environ, **settings}, check=True)
    saved = [path.read_bytes() for path in Path("out").glob("*.png")]
    if len(saved) != 1 or saved != received:
        sys.exit(f"{len(saved)} pictures were saved and {len(received)} reached the model; expected one, the same")


if __name__ == "__main__":
    main()
