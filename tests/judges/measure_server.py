"""An MCP server on the official SDK, with one tool that takes a picture as base64."""

import io

from mcp.server import MCPServer
from PIL import Image
from pydantic import Base64Bytes

server = MCPServer("measure")


@server.tool()
def measure(picture: Base64Bytes) -> str:
    """Gives a picture's size."""
    width, height = Image.open(io.BytesIO(picture)).size
    return f"{width}x{height}"


server.run()
