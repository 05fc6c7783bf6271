// Serves the page on PORT, for the server at PGREACTIVE_HTTP_URL.
import { fileURLToPath } from "node:url";
import { context } from "esbuild";

const { PORT = "5173", PGREACTIVE_HTTP_URL = "http://127.0.0.1:8080" } = process.env;
const folder = fileURLToPath(new URL(".", import.meta.url));
const page = await context({
  entryPoints: [`${folder}shop.tsx`],
  define: { SERVER_URL: JSON.stringify(PGREACTIVE_HTTP_URL) },
  bundle: true,
  format: "esm",
  outdir: folder,
  write: false,
});
const { port } = await page.serve({ host: "127.0.0.1", port: Number(PORT), servedir: folder });
console.log(`http://127.0.0.1:${port}`);
