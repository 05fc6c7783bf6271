// Feeds probe.ts the lines of standard input: in Node, or with "browser" in a page of Chromium.
import { createInterface } from "node:readline";
import { runInThisContext } from "node:vm";
import { build } from "esbuild";
import { launchBrowser } from "../test/browser.js";

const url = process.env.PGREACTIVE_HTTP_URL;
const bundle = await build({ entryPoints: ["bench/probe.ts"], bundle: true, globalName: "bench", write: false });
const script = `${bundle.outputFiles[0].text}; globalThis.answer = bench.probe(${JSON.stringify(url)})`;

const browser = process.argv.includes("browser") ? await launchBrowser(["--js-flags=--expose-gc"]) : undefined;
const page = await browser?.newPage();
if (page) {
  // A page of the server's own origin needs no --cors-origins.
  await page.goto(`${url}/blank`);
  await page.addScriptTag({ content: script });
} else {
  runInThisContext(script);
}
const answer = (line) => globalThis.answer(line);
for await (const line of createInterface(process.stdin))
  console.log(await (page?.evaluate(answer, line) ?? answer(line)));
await browser?.close();
