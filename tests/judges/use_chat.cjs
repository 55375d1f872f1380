// Usage: use_chat.cjs URL SLOW_URL [CHROMIUM FLAG...]
// Uses the chat as a person would, and prints what the page showed. The model at SLOW_URL never answers.
const { launch } = require("./chromium.cjs");

const button = (page, name) => page.getByRole("button", { name });
const settled = (page) => page.locator("#working").waitFor({ state: "hidden" });
const problem = (page) => page.locator("#problem:not(:empty)").textContent();
const typed = (page) => page.getByLabel("Message").inputValue();

async function type(page, words) {
  await page.getByLabel("Message").fill(words);
  await button(page, "Send").click();
}

async function say(page, words) {
  await type(page, words);
  await settled(page);
}

async function loadedPictures(page, where) {
  await page.waitForFunction(() => [...document.images].every((image) => image.complete));
  return page.locator(`${where} img`).evaluateAll((images) => images.filter((image) => image.naturalWidth).map((image) => image.src));
}

function isInSight(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === element;
}

// The user that the page names, and the first thing that its log has them say.
async function owner(page) {
  await page.waitForLoadState("networkidle");
  return [await page.getByLabel("Signed in as").inputValue(), (await page.locator(".user").allTextContents())[0] ?? null];
}

async function choose(page, user) {
  await page.getByLabel("Signed in as").selectOption(user);
  await page.waitForURL(`**/?user=${user}`);
}

async function drawAndPublish(context, url) {
  const seen = {};
  const page = await context.newPage();
  await page.goto(url, { waitUntil: "networkidle" });
  await say(page, "<b>a tree</b>");
  for (let number = 2; number <= 13; number++) await say(page, `tree ${number}`);
  await page.reload({ waitUntil: "networkidle" });
  seen.picturesAfterReload = new Set(await loadedPictures(page, "#log")).size;

  for (const words of ["a cat", "an oak", "a cat", "publish it"]) await say(page, words);
  await page.reload({ waitUntil: "networkidle" });
  const [cat] = (await loadedPictures(page, "#log")).slice(-3);
  seen.asksAboutTheCat = String(await loadedPictures(page, "#pending")) === cat;
  seen.allowIsInSight = await button(page, "Allow").evaluate(isInSight);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await context.setOffline(true);
  await button(page, "Allow").click();
  await settled(page);
  seen.allowedWhileDown = [await problem(page), await button(page, "Allow").count()];
  await say(page, "a dog");
  seen.sentWhileDown = [await problem(page), await typed(page)];
  await context.setOffline(false);

  const other = await context.newPage();
  await other.goto(url);
  await button(other, "Allow").click();
  await settled(other);
  await button(page, "Allow").click();
  await settled(page);
  seen.allowedTwice = [await problem(page), await page.getByText("publish: ok").count(), await button(page, "Allow").count()];

  await choose(page, "bob");
  await say(page, "a blue tree");
  await page.reload();
  seen.afterReload = await owner(page);
  await page.goBack();
  seen.afterGoingBack = await owner(page);
  return seen;
}

async function waitForASlowModel(context, url) {
  const seen = {};
  const [page, other] = [await context.newPage(), await context.newPage()];
  await page.goto(url, { waitUntil: "networkidle" });
  await other.goto(url, { waitUntil: "networkidle" });
  await type(page, "a slow cat");
  await page.getByText("a slow cat").waitFor();
  seen.stopIsInSight = await button(page, "Stop").evaluate(isInSight);
  await type(other, "a dog");
  seen.sentWhileBusy = [await problem(other), await typed(other)];
  await button(page, "Stop").click();
  await settled(page);

  await type(page, "a slow dog");
  await page.getByText("a slow dog").waitFor();
  await choose(page, "bob");
  seen.afterSwitchingMidAnswer = await owner(page);
  return seen;
}

(async () => {
  const [url, slowUrl, ...args] = process.argv.slice(2);
  const browser = await launch(args);
  const context = await browser.newContext({ viewport: { width: 360, height: 640 } });
  console.log(JSON.stringify({ ...(await drawAndPublish(context, url)), ...(await waitForASlowModel(context, slowUrl)) }));
  await browser.close();
})();
