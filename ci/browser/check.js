// Usage: node check.js [--screenshots FOLDER] PAGE...
// Opens each report in Chromium, wide and narrow, light and dark, and fails on anything a reader would trip over.
// @ts-check
import { execFileSync } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";

/** @type {{name: string, width: number, colorScheme: "light" | "dark"}[]} */
const VIEWS = [
  { name: "wide-light", width: 1280, colorScheme: "light" },
  { name: "laptop-dark", width: 1000, colorScheme: "dark" },
  { name: "narrow-dark", width: 390, colorScheme: "dark" },
  { name: "tiny-light", width: 320, colorScheme: "light" },
];

/**
 * Runs in the page.
 * @returns {string[]} what is wrong with its layout
 */
function layoutFaults() {
  const faults = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`scrolls sideways: ${root.scrollWidth} > ${root.clientWidth}`);
  if (document.scripts.length > 0) faults.push("holds a script");
  for (const plot of document.querySelectorAll("figure svg")) {
    const frame = plot.getBoundingClientRect();
    const labels = [...plot.querySelectorAll("text")].map((label) => ({
      text: label.textContent?.trim(),
      box: label.getBoundingClientRect(),
    }));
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
 * @param {import("playwright-core").Browser} browser
 * @param {string} file
 * @param {string | undefined} screenshots
 * @returns {Promise<string[]>} the faults found
 */
async function check(browser, file, screenshots) {
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  const page = await browser.newPage({ offline: true });
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error.message}`));
  page.on("request", (request) => request.url() === address || faults.push(`requests ${request.url()}`));
  await page.goto(address);
  for (const { name, width, colorScheme } of VIEWS) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    faults.push(...(await page.evaluate(layoutFaults)).map((fault) => `${name}: ${fault}`));
    if (screenshots) await page.screenshot({ path: `${screenshots}/${path.parse(file).name}-${name}.png`, fullPage: true });
  }
  if (screenshots) await page.pdf({ path: `${screenshots}/${path.parse(file).name}.pdf`, format: "A4" });
  const lastTab = page.locator(".tabs > label").last();
  if ((await lastTab.count()) > 0) {
    await lastTab.click();
    if (!(await page.locator(".tabs > div").last().isVisible())) faults.push("the last tab does not open");
  }
  await page.close();
  return faults;
}

const { values, positionals } = parseArgs({ options: { screenshots: { type: "string" } }, allowPositionals: true });
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
let failed = 0;
for (const file of positionals) {
  const faults = await check(browser, file, values.screenshots);
  for (const fault of new Set(faults)) console.error(`${path.basename(file)}: ${fault}`);
  if (faults.length > 0) failed += 1;
}
await browser.close();
console.log(`browser: ${positionals.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 || positionals.length === 0 ? 1 : 0;
