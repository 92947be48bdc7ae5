// Usage: node check.js [--screenshots FOLDER] [--browser chromium|firefox] PAGE...
// Opens each report in Chromium and Firefox, wide and narrow, light and dark, and fails on anything a reader would trip over.
// @ts-check
import { execFileSync } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import puppeteer from "puppeteer-core";

/** @typedef {"light" | "dark"} Scheme */

/** @type {Record<Scheme, number[]>} */
const WIDTHS = { light: [1280, 870, 320], dark: [1000, 390] };

/** @param {string} program */
const installed = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();

/**
 * Neither browser may look a name up. Firefox takes its colour scheme only when it starts.
 * @type {Record<string, (scheme: Scheme) => import("puppeteer-core").LaunchOptions>}
 */
const BROWSERS = {
  chromium: (scheme) => ({
    executablePath: process.env.CHROMIUM ?? installed("chromium"),
    args: [
      // Chromium does not start as root with its sandbox.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      "--disable-gpu", "--disable-quic", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
      `--blink-settings=preferredColorScheme=${scheme === "dark" ? 0 : 1}`,
    ],
  }),
  firefox: (scheme) => ({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? installed("firefox-esr"),
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "layout.css.prefers-color-scheme.content-override": scheme === "dark" ? 0 : 1,
    },
  }),
};

/**
 * Runs in the page.
 * @param {Scheme} scheme
 * @returns {string[]} what is wrong with its layout
 */
function layoutFaults(scheme) {
  const faults = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`scrolls sideways: ${root.scrollWidth} > ${root.clientWidth}`);
  if (document.scripts.length > 0) faults.push("holds a script");
  if (!matchMedia(`(prefers-color-scheme: ${scheme})`).matches) faults.push(`is not ${scheme}`);
  for (const figure of document.querySelectorAll(".figures td > :is(b, span, small)")) {
    const lineHeight = parseFloat(getComputedStyle(figure).lineHeight);
    if (root.clientWidth >= 980 && figure.clientHeight > 1.5 * lineHeight) faults.push(`"${figure.textContent}" wraps in its table`);
  }
  for (const plot of document.querySelectorAll("figure svg")) {
    const frame = plot.getBoundingClientRect();
    const labels = [...plot.querySelectorAll("text")].map((label) => {
      // Firefox pads the rectangle of a whole label, but not those of its letters.
      const count = label.getNumberOfChars();
      const [first, last] = count > 0 ? [0, count - 1].map((at) => label.getExtentOfChar(at)) : [new DOMRect(), new DOMRect()];
      const corners = [new DOMPoint(first.x, first.y), new DOMPoint(last.x + last.width, last.y + last.height)];
      const [one, other] = corners.map((corner) => corner.matrixTransform(label.getScreenCTM() ?? undefined));
      return { text: label.textContent?.trim(), box: new DOMRect(one.x, one.y, other.x - one.x, other.y - one.y) };
    });
    for (const [index, { text, box }] of labels.entries()) {
      if (box.left < frame.left - 2 || box.right > frame.right + 2) faults.push(`"${text}" leaves its plot`);
      for (const other of labels.slice(index + 1)) {
        const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        if (across > 0 && down > 1) faults.push(`"${text}" overlaps "${other.text}"`);
      }
    }
  }
  return faults;
}

/**
 * @param {import("puppeteer-core").Page} page
 * @param {string} file
 * @param {Scheme} scheme
 * @param {string | undefined} prefix of the screenshots, if any are wanted
 * @returns {Promise<string[]>} the faults found
 */
async function check(page, file, scheme, prefix) {
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error}`));
  // Firefox takes the bullets of a list from a `data:` font of its own.
  page.on("request", (request) => request.url() === address || request.url().startsWith("data:") || faults.push(`requests ${request.url()}`));
  await page.goto(address);
  /** @param {boolean} open */
  const unfold = (open) => page.$$eval("details", (all, open) => all.forEach((one) => (one.open = open)), open);
  for (const width of WIDTHS[scheme]) {
    await page.setViewport({ width, height: 900 });
    if (prefix) {
      await unfold(false);
      // Firefox draws nothing taller than 32,767 pixels.
      const height = Math.min(30_000, await page.evaluate(() => document.documentElement.scrollHeight));
      await page.screenshot({ path: `${prefix}-${width}.png`, clip: { x: 0, y: 0, width, height } });
    }
    await unfold(true);
    faults.push(...(await page.evaluate(layoutFaults, scheme)).map((fault) => `${width} px: ${fault}`));
  }
  const lastTab = (await page.$$(".tabs > label")).at(-1);
  await lastTab?.click();
  if (lastTab && !(await page.$$eval(".tabs > div", (tabs) => tabs.at(-1)?.checkVisibility()))) faults.push("the last tab does not open");
  return faults;
}

const { values, positionals } = parseArgs({
  options: { screenshots: { type: "string" }, browser: { type: "string", multiple: true, default: Object.keys(BROWSERS) } },
  allowPositionals: true,
});
process.exitCode = positionals.length === 0 ? 1 : 0;
for (const name of values.browser) {
  const failed = new Set();
  for (const scheme of /** @type {Scheme[]} */ (["light", "dark"])) {
    const browser = await puppeteer.launch({ ...BROWSERS[name](scheme), timeout: 120_000 });
    try {
      for (const file of positionals) {
        const page = await browser.newPage();
        const prefix = values.screenshots && `${values.screenshots}/${path.parse(file).name}-${name}`;
        const faults = await check(page, file, scheme, prefix);
        await page.close();
        for (const fault of new Set(faults)) console.error(`${path.basename(file)} in ${name}: ${fault}`);
        if (faults.length > 0) failed.add(file);
      }
    } finally {
      await browser.close();
    }
  }
  console.log(`${name}: ${positionals.length - failed.size} passed, ${failed.size} failed`);
  if (failed.size > 0) process.exitCode = 1;
}
