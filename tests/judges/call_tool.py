"""Usage: call_tool.py TOOL JSON (URL | COMMAND [ARGUMENT...])

Calls one tool with the official MCP client, and prints the result as JSON.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(tool: str, arguments: str, target: str, *rest: str) -> None:
    command = StdioServerParameters(command=target, args=list(rest), env=dict(os.environ))
    async with Client(target if target.startswith("http") else command) as client:
        await client.list_tools()
        result = await client.call_tool(tool, json.loads(arguments))
    print(result.model_dump_json(by_alias=True, exclude_none=True))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
