// Usage: slicing_server.cjs PICTURE
// A server on the official TypeScript SDK whose text is cut in the middle of an emoji.
const { execFileSync } = require("node:child_process");
const { readFileSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");

const beside = realpathSync(execFileSync("which", ["mcp-server-everything"], { encoding: "utf8" }).trim());
const { McpServer } = createRequire(beside)("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = createRequire(beside)("@modelcontextprotocol/sdk/server/stdio.js");

const server = new McpServer({ name: "slicer", version: "0" });
server.registerTool("look", { description: "Looks." }, () => ({
  content: [
    { type: "text", text: "Sunny 😎".slice(0, 7) },
    { type: "image", mimeType: "image/png", data: readFileSync(process.argv[2], "base64") },
  ],
}));
server.connect(new StdioServerTransport());
