"""Usage: many_clients.py URL

Fifty official MCP clients at once, half of them on the older protocol, each ask for four pictures of their own.
Prints how many came back right, and which processes answered.
"""

import asyncio
import base64
import io
import json
import sys

from mcp import Client
from mcp.types import ImageContent, TextContent
from PIL import Image

CLIENTS = 50
ROUNDS = 4


async def visit(url: str, n: int) -> list[int]:
    """Return the process id behind each correct answer."""
    replicas = []
    async with Client(url, mode="legacy" if n % 2 else "auto") as client:
        for number in range(ROUNDS):
            text, _label, picture = (await client.call_tool("stamp", {"n": n, "round": number})).content
            assert isinstance(text, TextContent) and isinstance(picture, ImageContent)
            if Image.open(io.BytesIO(base64.b64decode(picture.data))).getpixel((0, 0)) == (n, number, 0):
                replicas.append(int(text.text))
    return replicas


async def main(url: str) -> None:
    answers = [pid for pids in await asyncio.gather(*(visit(url, n) for n in range(CLIENTS))) for pid in pids]
    print(json.dumps({"correct": len(answers), "replicas": sorted(set(answers))}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
