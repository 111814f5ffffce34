// What the reader has chosen. It lives in the URL's fragment, so a view can be shared or revisited.

/** @typedef {typeof DEFAULT_STATE} State */

const DEFAULT_STATE = {
  view: "flame",
  event: 0,
  cgroup: "",
  process: -1,
  thread: -1,
  threadState: "",
  from: 0, // time buckets; an empty range is the whole recording
  to: 0,
  inverted: 0,
  zoom: "", // function ids from the root, joined by dots
  search: "",
  sort: "-self", // a column, with "-" for descending
  function: -1,
  theme: "",
};

export class Store {
  /**
   * @param {import("./data.js").Data} data
   * @param {() => void} onChange
   */
  constructor(data, onChange) {
    this.data = data;
    this.onChange = onChange;
    this.state = this.read();
    addEventListener("hashchange", () => {
      this.state = this.read();
      onChange();
    });
  }

  /** Anyone may have typed the fragment, so what does not fit this profile is dropped. */
  read() {
    const { events, contexts, processes, threads, functions, buckets } = this.data;
    /** @type {Record<string, number>} */
    const limits = {
      event: events.length,
      process: processes.length,
      thread: threads.length,
      function: functions.length,
      from: buckets,
      to: buckets + 1,
      inverted: 2,
    };
    /** @type {Record<string, string[] | undefined>} */
    const words = {
      theme: ["light", "dark"],
      cgroup: processes.map(({ cgroup }) => cgroup),
      threadState: contexts.map(({ state }) => state),
    };
    /** @type {Record<string, string | number>} */
    const state = { ...DEFAULT_STATE };
    for (const [key, text] of new URLSearchParams(location.hash.slice(1))) {
      if (!Object.hasOwn(DEFAULT_STATE, key) || words[key]?.includes(text) === false) continue;
      if (!(key in limits)) state[key] = text;
      else if (/^\d+$/.test(text) && Number(text) < limits[key]) state[key] = Number(text);
    }
    return /** @type {State} */ (state);
  }

  /**
   * @param {Partial<State>} changes
   * @param {boolean} [passing] true for one of many steps, which Back should skip
   */
  set(changes, passing = false) {
    /** @type {Record<string, string | number>} */
    const defaults = DEFAULT_STATE;
    this.state = { ...this.state, ...changes };
    const chosen = Object.entries(this.state).filter(([key, value]) => value !== defaults[key]);
    const fragment = `#${new URLSearchParams(chosen.map(([key, value]) => [key, String(value)]))}`;
    if (passing) history.replaceState(null, "", fragment);
    else if (fragment !== (location.hash || "#")) history.pushState(null, "", fragment);
    this.onChange();
  }
}
