// Ties the views to the state.
import { CodeView } from "./code.js";
import { Controls } from "./controls.js";
import { unpackProfile } from "./data.js";
import { byId } from "./dom.js";
import { FlameView } from "./flame.js";
import { keyOfChoices, Selected } from "./selection.js";
import { Store } from "./state.js";
import { TableView } from "./table.js";
import { TimelineView } from "./timeline.js";

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

function systemTheme() {
  return PREFERS_DARK.matches ? "dark" : "light";
}

class Viewer {
  /** @param {import("./data.js").Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.store = new Store(profile.data, () => this.show());
    this.controls = new Controls(profile, this.store);
    this.timeline = profile.data.step ? new TimelineView(profile, this.store) : null;
    /** @type {Record<string, FlameView | TableView | CodeView>} */
    this.views = { flame: new FlameView(this.store), table: new TableView(this.store) };
    if (profile.data.listings.length) this.views.code = new CodeView(this.store);
    this.choicesKey = this.rangeKey = "";
    /** @type {Selected | null} */
    this.selected = null;
    byId("timeline").hidden = !this.timeline;
    for (const view of Object.keys(this.views)) {
      byId(`${view}-tab`).hidden = false;
      byId(`${view}-tab`).onclick = () => this.store.set({ view });
    }
  }

  start() {
    byId("viewer").hidden = false;
    this.show();
    addEventListener("resize", () => this.show());
    addEventListener("keydown", (key) => this.onKey(key));
    byId("warnings").ontoggle = () => this.show();
    PREFERS_DARK.onchange = () => this.show();
  }

  select() {
    const { state } = this.store;
    const choicesKey = keyOfChoices(state);
    const rangeKey = `${state.from} ${state.to}`;
    if (choicesKey !== this.choicesKey) this.controls.showChoices();
    if (!this.selected || choicesKey !== this.choicesKey || rangeKey !== this.rangeKey)
      this.selected = new Selected(this.profile, state);
    this.choicesKey = choicesKey;
    this.rangeKey = rangeKey;
    return this.selected;
  }

  show() {
    const { state } = this.store;
    const started = performance.now();
    const selected = this.select();
    const shown = Object.hasOwn(this.views, state.view) ? state.view : "flame";
    document.documentElement.dataset.theme = state.theme || systemTheme();
    if (!this.profile.data.samples.node.length) {
      this.timeline?.show();
      return;
    }
    this.controls.showSelection(selected);
    const matches = this.controls.showSearch(selected);
    for (const view of Object.keys(this.views)) {
      byId(`${view}-view`).hidden = view !== shown;
      byId(`${view}-tab`).ariaSelected = String(view === shown);
    }
    byId("flame-tools").hidden = shown !== "flame";
    this.timeline?.show();
    this.views[shown].show(selected, matches);
    performance.measure("show", { start: started });
  }

  /** @param {KeyboardEvent} key */
  onKey(key) {
    const view = Object.keys(this.views)[Number(key.key) - 1];
    if (key.ctrlKey || key.metaKey || key.altKey ||
      /** @type {Element} */ (key.target).matches("input, select")) return;
    if (key.key === "/") byId("search").focus();
    else if (key.key === "i") byId("inverted").click();
    else if (view) this.store.set({ view });
    else return;
    key.preventDefault();
  }
}

document.documentElement.dataset.theme = systemTheme();
const loaded = await unpackProfile(byId("data").textContent ?? "");
const viewer = new Viewer(loaded);
const sampled = loaded.data.samples.node.length > 0;
byId("message").hidden = sampled;
byId("message").textContent = sampled ? "" :
  "This recording has no samples. The program may have ended at once, or only waited.";
document.body.classList.toggle("unsampled", !sampled);
if (sampled || loaded.data.memory.length) viewer.start();
