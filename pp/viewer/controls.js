// The page's heading, its choices, and what the reader should know of the profile's quality.
import { THREAD_STATES } from "./data.js";
import { byId, element, legendEntry } from "./dom.js";
import { formatAmount, formatMoment, formatShare } from "./format.js";
import { chosenContexts } from "./selection.js";

const WORRYING_SHARE = 0.01;

export class Controls {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    const { title, facts, sides, warnings, reductions } = profile.data;
    this.profile = profile;
    this.store = store;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    document.title = `${title} – opscope`;
    byId("title").textContent = title;
    byId("facts").textContent =
      [...profile.isComparison ? [sides.join(" → ")] : [], ...facts].join(" · ");
    byId("reductions").replaceChildren(...reductions.map((text) => element("p", {}, text)));
    byId("warnings").hidden = !warnings.length;
    byId("warnings").replaceChildren(
      element("summary", {},
        `${warnings.length} warning${warnings.length === 1 ? "" : "s"}: ${warnings[0]}`),
      ...warnings.map((text) => element("p", {}, text)));
    this.search.oninput = () => store.set({ search: this.search.value }, true);
    byId("range").onclick = () => store.set({ from: 0, to: 0 });
    byId("theme").onclick = () => {
      const dark = document.documentElement.dataset.theme === "dark";
      store.set({ theme: dark ? "light" : "dark" }, true);
    };
  }

  /**
   * @param {"event" | "cgroup" | "process" | "thread" | "threadState"} key
   * @param {[value: string | number, label: string][]} options
   * @param {[value: string | number, label: string] | null} all
   * @param {Partial<import("./state.js").State>} reset the narrower choices
   */
  fill(key, options, all, reset) {
    const select = /** @type {HTMLSelectElement} */ (byId(key));
    const entries = all ? [all, ...options] : options;
    const current = this.store.state[key];
    select.replaceChildren(...entries.map(([value, label]) =>
      new Option(label, String(value), false, value === current)));
    /** @type {HTMLElement} */ (select.parentElement).hidden =
      options.length < 2 && select.selectedIndex < 1;
    select.onchange = () => this.store.set({ ...reset, [key]: entries[select.selectedIndex][0] });
  }

  showChoices() {
    const { profile } = this;
    const { state } = this.store;
    const { events, contexts, threads, processes, samples, memory } = profile.data;
    /** @type {(key: "process" | "thread") => number[]} */
    const busiest = (key) => {
      const chosen = chosenContexts(profile, { ...state, thread: -1, [key]: -1 });
      // The present choice stays in its list, even if this event has no samples of it.
      const amounts = new Map(state[key] < 0 ? [] : [[state[key], 0]]);
      // A process that only sleeps still has memory to show.
      for (const { process } of key === "process" ? memory : [])
        if (process >= 0 && (!state.cgroup || processes[process].cgroup === state.cgroup))
          amounts.set(process, 0);
      samples.context.forEach((context, i) => {
        const { thread } = contexts[context];
        const id = key === "thread" ? thread : threads[thread].process;
        if (chosen[context]) amounts.set(id, (amounts.get(id) ?? 0) + samples.amount[i]);
      });
      return [...amounts].sort((a, b) => b[1] - a[1]).map(([id]) => id);
    };
    const cgroups = [...new Set(processes.map(({ cgroup }) => cgroup))].filter(Boolean).sort();
    this.fill("event", events.map(({ name }, i) => [i, name]), null, { threadState: "" });
    this.fill("cgroup", cgroups.map((name) => [name, name]), ["", "All"],
      { process: -1, thread: -1 });
    this.fill("process", busiest("process").map((id) => [id, profile.processLabel(id)]),
      [-1, "All"], { thread: -1 });
    this.fill("thread", busiest("thread").map((id) => [id, profile.threadLabel(id)]),
      [-1, "All"], {});
    const states = THREAD_STATES.filter((name) =>
      contexts.some((context) => context.event === state.event && context.state === name));
    this.fill("threadState", states.map((name) => [name, name]), ["", "All"], {});
    byId("states").replaceChildren(...states.map((name) => legendEntry(name, name)));
  }

  /** @param {import("./selection.js").Selected} selected */
  showSelection({ event, sides, last }) {
    const { data } = this.profile;
    const { from, to } = this.store.state;
    const chip = (/** @type {number} */ share, /** @type {string} */ text) =>
      element("span", { className: share >= WORRYING_SHARE ? "chip worrying" : "chip" },
        `${share ? formatShare(share) : "0%"} ${text}`);
    byId("amount").textContent =
      `${sides.map(({ all }) => formatAmount(event, all, true)).join(" → ")} of ${event.name}`;
    byId("quality").replaceChildren(chip(data.lost, "lost"),
      chip(last.share(last.cut), "cut stacks"),
      chip(last.share(last.unnamed), "unnamed"));
    byId("range").hidden = from >= to;
    byId("range").textContent =
      `${formatMoment(data, from * data.step)} to ${formatMoment(data, to * data.step)} ✕`;
  }

  /**
   * Gives, for each function, whether the search matches it; nothing without a search.
   * @param {import("./selection.js").Selected} selected
   * @returns {boolean[]}
   */
  showSearch(selected) {
    const { search } = this.store.state;
    const result = byId("matched");
    if (this.search.value !== search) this.search.value = search;
    result.textContent = "";
    if (!search) return [];
    let pattern;
    try {
      pattern = new RegExp(search);
    } catch {
      result.textContent = "Not a regular expression";
      return [];
    }
    const matches = this.profile.data.functions.map(({ name }) => pattern.test(name));
    result.textContent =
      `${formatShare(selected.last.share(selected.amountUnder(matches)))} matched`;
    return matches;
  }
}
