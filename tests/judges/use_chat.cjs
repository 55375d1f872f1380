// Usage: use_chat.cjs URL [CHROMIUM FLAG...]
// Draws, asks to publish, reloads and approves, as a person would. Prints what the page showed.
const { launch } = require("./chromium.cjs");

(async () => {
  const [url, ...args] = process.argv.slice(2);
  const browser = await launch(args);
  const page = await browser.newPage({ viewport: { width: 700, height: 800 } });
  const say = async (words) => {
    await page.getByLabel("Message").fill(words);
    await page.getByRole("button", { name: "Send" }).click();
  };
  await page.goto(url, { waitUntil: "networkidle" });
  await say("<b>an orange cat</b>");
  await page.getByText("Done.").waitFor();
  await page.locator("#user:enabled").waitFor();
  const widths = await page.evaluate(() => [...document.images].map((image) => image.naturalWidth));
  await say("publish it");
  await page.getByRole("button", { name: "Allow" }).waitFor();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await page.reload();
  await page.getByRole("button", { name: "Allow" }).click();
  await page.getByText("publish: ok").waitFor();
  const prompt = await page.locator(".user").first().textContent();
  await page.getByLabel("Signed in as").selectOption("bob");
  await page.locator("img").waitFor({ state: "detached" });
  console.log(JSON.stringify({ widths, prompt, bobsLines: await page.locator("#log > *").count() }));
  await browser.close();
})();
