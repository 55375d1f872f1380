// Usage: open_report.cjs PAGE [CHROMIUM FLAG...]
// Opens a report in light and dark on a narrow screen, and prints what the browser made of it.
const { pathToFileURL } = require("node:url");
const { launch } = require("./chromium.cjs");

(async () => {
  const [path, ...args] = process.argv.slice(2);
  const browser = await launch(args);
  const seen = {};
  for (const colorScheme of ["light", "dark"]) {
    const page = await browser.newPage({ colorScheme, viewport: { width: 280, height: 800 } });
    let requests = 0;
    page.on("request", (request) => (requests += !request.isNavigationRequest() && !request.url().startsWith("data:")));
    await page.goto(pathToFileURL(path).href);
    const facts = await page.evaluate(() => ({
      title: document.title,
      scripts: document.scripts.length,
      images: document.images.length,
      broken: [...document.images].filter((image) => image.naturalWidth === 0).length,
      overflows: document.documentElement.scrollWidth > innerWidth,
      background: getComputedStyle(document.body).backgroundColor,
    }));
    seen[colorScheme] = { ...facts, requests };
  }
  await browser.close();
  console.log(JSON.stringify(seen));
})();
