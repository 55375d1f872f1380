"""Usage: old_server.py [PORT]

A server on Python's `mcp` 1.6.0: on stdio, or on the event stream of revision 2024-11-05 if there is a port.
"""

import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("old", host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 0)


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


server.run("sse" if sys.argv[1:] else "stdio")
