// usage: node browser.js CHROMIUM SOCKET
// Drives a page for browser.py, which listens on SOCKET. Each line from there is a JSON array: an
// action and its arguments. Each answer holds the result, and what the page should not have done.
const { connect } = require("node:net");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

let browser, page, devtools;
const faults = [];

// Runs in the page. It keeps what each canvas now says, with where and on which colour.
function watchCanvases() {
  const pen = CanvasRenderingContext2D.prototype;
  const { scale, fillRect, fillText } = pen;
  pen.scale = function (...factors) {
    this.canvas.labels = [];
    scale.apply(this, factors);
  };
  pen.fillRect = function (x, y, width, height) {
    this.behind = { width, colour: this.fillStyle };
    fillRect.call(this, x, y, width, height);
  };
  pen.fillText = function (text, x, y) {
    this.canvas.labels.push({ text, x, y, ...this.behind });
    fillText.call(this, text, x, y);
  };
}

const actions = {
  async open(url, options) {
    await page?.context().close();
    page = await browser.newPage({ offline: true, ...options });
    page.setDefaultTimeout(20000);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => faults.push(`console: ${message.text()}`));
    page.on("request", (request) => {
      if (request.url() !== url.split("#")[0]) faults.push(`request: ${request.url()}`);
    });
    devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.addInitScript(watchCanvases);
    await page.goto(url);
    await page.waitForFunction(() =>
      !document.querySelector("#message").textContent.startsWith("Reading"));
  },
  async cpu() {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return metrics.find(({ name }) => name === "ProcessTime").value;
  },
  // A method of Playwright's Page, such as "click" or "mouse.move".
  async call(path, ...values) {
    const [method, part] = path.split(".").reverse();
    const result = await (part ? page[part] : page)[method](...values);
    return Buffer.isBuffer(result) ? null : result;
  },
};

async function serve(executablePath, path) {
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const socket = connect(path);
  for await (const line of createInterface({ input: socket })) {
    const [action, ...values] = JSON.parse(line);
    const result = await actions[action](...values).catch((error) => {
      faults.push(error.message);
    });
    socket.write(`${JSON.stringify([result ?? null, faults.splice(0)])}\n`);
  }
  await browser.close();
}

serve(...process.argv.slice(2));
