"""Usage: explore.py (auto | legacy) (URL | PROGRAM)

With the official MCP client, does with the fixture server what a model and a person would. Prints what came back.
"""

import asyncio
import json
import re
import sys

from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult


async def answer(_context, question) -> ElicitResult:
    return (
        ElicitResult(action="accept", content={}) if "granted" in question.message else ElicitResult(action="decline")
    )


def blocks(result, kind: str) -> list:
    return [block for block in result.content if block.type == kind]


def text(result) -> str:
    return "\n".join(block.text for block in blocks(result, "text"))


def first_id(result) -> str:
    return re.search("[0-9a-f]{32}", text(result))[0]


async def main(mode: str, target: str) -> None:
    server = target if target.startswith("http") else StdioServerParameters(command=target, args=["serve"])
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        await client.list_tools()
        book, log, photo = [await client.call_tool("read", {"path": p}) for p in ("book.pdf", "big.log", "photo.png")]
        crop = await client.call_tool("crop", {"image": first_id(photo), "x": 2300, "y": 0})
        seen = {
            "page": text(await client.call_tool("recall", {"id": first_id(book), "pages": "60"})),
            "search": text(await client.call_tool("recall", {"id": first_id(log), "search": "031337"})),
            "crop": blocks(crop, "image")[0].data,
            "original": (await client.read_resource(str(blocks(photo, "resource_link")[0].uri))).contents[0].blob,
            "granted": text(await client.call_tool("delete", {"path": "granted"})),
            "refused": text(await client.call_tool("delete", {"path": "refused"})),
        }
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
