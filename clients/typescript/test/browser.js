import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the machine's Chromium, headless. */
export function launchBrowser(args = []) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args });
}
