"""Usage: confirming_server.py [PORT]

A server on the official Python SDK whose tool confirms a deletion: on stdio, or on HTTP if there is a port.
"""

import sys
from typing import Annotated

from mcp.server.mcpserver import AcceptedElicitation, Elicit, ElicitationResult, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("files")


class Confirmation(BaseModel):
    confirm: bool


def ask(folder: str) -> Elicit[Confirmation]:
    return Elicit(f"Delete {folder}?", Confirmation)


@server.tool()
def delete(folder: str, answer: Annotated[ElicitationResult[Confirmation], Resolve(ask)]) -> str:
    """Deletes a folder."""
    if isinstance(answer, AcceptedElicitation) and answer.data.confirm:
        return f"Deleted {folder}."
    return f"Kept {folder}."


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run("stdio")
