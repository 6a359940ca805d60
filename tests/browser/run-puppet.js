// Runs `puppet.js` between standard input and output. The argument is `node`, `chromium` or the version of a release.

import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import readline from "node:readline";
import { WebSocket } from "ws";
import { puppet } from "./puppet.js";
import { ROOT, launchBrowser } from "./support.js";

const LIBRARY = "clients/js/tickwright-client.js";

async function inChromium() {
  const files = { "/library.js": LIBRARY, "/puppet.js": "tests/browser/puppet.js" };
  const server = http.createServer(({ url }, response) => {
    response.setHeader("content-type", files[url] ? "text/javascript" : "text/html");
    response.end(files[url] && fs.readFileSync(path.join(ROOT, files[url])));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const page = await (await launchBrowser()).newPage();
  page.on("pageerror", (error) => {
    throw error;
  });
  await page.exposeFunction("tell", console.log);
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  await page.evaluate(async () => {
    window.obey = (await import("/puppet.js")).puppet(await import("/library.js"), {}, window.tell);
  });
  return (line) => page.evaluate((line) => window.obey(line), line);
}

const inNode = async (file) => puppet(await import(path.join(ROOT, file)), { WebSocket }, console.log);
const kinds = {
  node: () => inNode(LIBRARY),
  "0.1.0": () => inNode("tests/released/tickwright-client.js"),
  "0.1.1": () => inNode("tests/released/0.1.1/tickwright-client.js"),
  chromium: inChromium,
};
const obey = await kinds[process.argv[2]]();
for await (const line of readline.createInterface(process.stdin)) await obey(line);
process.exit();
