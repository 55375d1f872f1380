// Usage: explore.cjs (auto | legacy) (URL | PROGRAM)
// With the official MCP client, does with the fixture server what a model and a person would. Prints what came back.
const { execFileSync } = require("node:child_process");
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");

const beside = realpathSync(execFileSync("which", ["mcp-server-everything"], { encoding: "utf8" }).trim());
const { Client, StreamableHTTPClientTransport } = createRequire(beside)("@modelcontextprotocol/client");
const { StdioClientTransport } = createRequire(beside)("@modelcontextprotocol/client/stdio");

const blocks = (result, type) => result.content.filter((block) => block.type === type);
const text = (result) => blocks(result, "text").map((block) => block.text).join("\n");
const firstId = (result) => text(result).match(/[0-9a-f]{32}/)[0];

async function main(mode, target) {
  const client = new Client({ name: "explorer", version: "0" }, { capabilities: { elicitation: {} }, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", async ({ params }) =>
    params.message.includes("granted") ? { action: "accept", content: {} } : { action: "decline" },
  );
  await client.connect(
    target.startsWith("http") ? new StreamableHTTPClientTransport(new URL(target)) : new StdioClientTransport({ command: target, args: ["serve"] }),
  );
  await client.listTools();
  const call = (name, values) => client.callTool({ name, arguments: values });
  const [book, log, photo] = await Promise.all(["book.pdf", "big.log", "photo.png"].map((path) => call("read", { path })));
  const seen = {
    page: text(await call("recall", { id: firstId(book), pages: "60" })),
    search: text(await call("recall", { id: firstId(log), search: "031337" })),
    crop: blocks(await call("crop", { image: firstId(photo), x: 2300, y: 0 }), "image")[0].data,
    original: (await client.readResource({ uri: blocks(photo, "resource_link")[0].uri })).contents[0].blob,
    granted: text(await call("delete", { path: "granted" })),
    refused: text(await call("delete", { path: "refused" })),
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
