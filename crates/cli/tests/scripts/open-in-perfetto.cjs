// Hosts the Perfetto UI from a folder and prints its address. Then opens the address that arrives
// on stdin, and prints the names of the slices that the UI has loaded.
/* global app */
const { chromium } = require("playwright-core");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };

(async () => {
  const server = http.createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://host");
    const file = path.join(process.argv[2], pathname.replace(/\/$/, "/index.html"));
    fs.readFile(file, (error, content) => {
      response.writeHead(error ? 404 : 200, { "Content-Type": TYPES[path.extname(file)] ?? "" });
      response.end(content);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  console.log(`${origin}/?testing=1`);
  const address = String(await once(process.stdin, "data")).trim();
  const trace = address.split("?url=")[1];

  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  // The page's own policy allows only port 9001, which a test cannot count on being free.
  const page = await browser.newPage({ bypassCSP: true, serviceWorkers: "block" });
  await page.route((url) => url.origin !== origin && url.href !== trace, (route) => route.abort());
  await page.routeWebSocket(/./, (socket) => socket.close());
  await page.goto(address);
  await page.waitForFunction(() => window.app?.trace, null, { timeout: 120_000 });
  console.log(await page.evaluate(async () => {
    const result = await app.trace.engine.query("select group_concat(name) as names from slice");
    return result.firstRow({ names: "str" }).names;
  }));
  await browser.close();
  process.exit();
})();
