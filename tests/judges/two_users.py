"""Usage: two_users.py URL

Two official MCP clients with different tokens each export a report, and try to reach both.
Prints what each could do.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

# Enough for a proxy to ask every replica.
READS = 4


def connect(url: str, name: str, mode: str) -> Client:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer token-of-{name}"}, timeout=60, trust_env=False)
    return Client(streamable_http_client(url, http_client=http), mode=mode)


async def reach(url: str, name: str, mode: str, uri: str) -> list[str]:
    """What comes of the link, of `recall` and of a parameter."""
    file = uri.rsplit("/", 1)[1]
    async with connect(url, name, mode) as client:
        seen = set()
        for _ in range(READS):
            try:
                text = (await client.read_resource(uri)).contents[0].text
                seen.add(f"{len(text)} of {text[:14]}")
            except MCPError as error:
                seen.add(error.message[:30])
            for tool, arguments in ("recall", {"id": file, "length": 14}), ("length", {"file": file}):
                result = await client.call_tool(tool, arguments)
                seen.add(result.content[0].text[: 45 if result.is_error else None])
    return sorted(seen)


async def main(url: str) -> None:
    users = {"ada": "auto", "bob": "legacy"}
    seen, links = {}, {}
    for name, mode in users.items():
        async with connect(url, name, mode) as client:
            seen[name] = {"tools": [tool.name for tool in (await client.list_tools()).tools]}
            links[name] = str((await client.call_tool("export", {})).content[1].uri)
    for name, mode in users.items():
        for owner, uri in links.items():
            seen[name][owner] = await reach(url, name, mode, uri)
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
