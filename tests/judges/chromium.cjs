// Starts the system's Chromium with the Playwright that its MCP server brings.
const { execFileSync } = require("node:child_process");
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");

const which = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();
const { chromium } = createRequire(realpathSync(which("playwright-mcp")))("playwright-core");

exports.launch = (args) => chromium.launch({ executablePath: which("chromium"), args });
