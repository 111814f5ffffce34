// The table of functions, with the chosen one's callers and callees beside it.
import { barCell, byId, element } from "./dom.js";
import { amountsByFunction, applyCalls, neighboursOf, tracedNeighboursOf } from "./figures.js";
import { formatAmount, formatChange, formatShare } from "./format.js";

/** @typedef {import("./selection.js").Selected} Selected */
/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {(id: number) => number | string} value
 * @property {(id: number) => HTMLElement} cell
 */

const ROW_LIMIT = 300;
const NEIGHBOUR_LIMIT = 30;
/** @type {import("./data.js").ProfileEvent} */
const COUNTED = { name: "calls", unit: "count", nanoseconds: 0 };

export class TableView {
  /** @param {import("./state.js").Store} store */
  constructor(store) {
    this.store = store;
    /** @type {Selected | null} */
    this.selected = null;
    /** @type {import("./figures.js").Amounts[]} */
    this.sides = [];
    /** @type {Float64Array[]} */
    this.entered = [];
  }

  /**
   * @param {Selected} selected
   * @param {boolean[]} matches for each function; empty without a search
   */
  show(selected, matches) {
    const { sort } = this.store.state;
    const focusKey = /** @type {HTMLElement} */ (document.activeElement).dataset.key;
    if (selected !== this.selected) {
      this.sides = selected.sides.map((side) => amountsByFunction(selected.profile, side));
      this.entered = this.sides.map((amounts, side) => applyCalls(selected.calls[side], amounts));
    }
    this.selected = selected;
    const columns = this.columnsOf(selected);
    const { key, value } =
      columns.find((column) => column.key === sort.replace("-", "")) ?? columns[0];
    const direction = sort.startsWith("-") ? -1 : 1;
    const ids = [...selected.profile.data.functions.keys()]
      .filter((id) => (matches[id] ?? true) && this.sides.some(({ self, total }, side) =>
        self[id] || total[id] || this.entered[side][id]))
      .sort((a, b) => direction * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
    const chosen = this.store.state.function >= 0 ? this.store.state.function : ids[0];
    const rows = ids.slice(0, ROW_LIMIT).map((id) => element("tr",
      { className: id === chosen ? "chosen" : "" }, ...columns.map(({ cell }) => cell(id))));
    byId("functions").replaceChildren(
      element("thead", {}, element("tr", {}, ...columns.map((column) =>
        this.heading(column, column.key === key ? direction : 0)))),
      element("tbody", {}, ...rows));
    byId("functions-note").textContent = ids.length > ROW_LIMIT ?
      `The first ${ROW_LIMIT} of ${ids.length} functions. Search to find the others.` :
      `${ids.length} function${ids.length === 1 ? "" : "s"}`;
    byId("neighbours").replaceChildren(
      ...chosen === undefined ? [] : this.neighbours(selected, chosen));
    // The focused button has just been replaced by its like.
    const successor = document.querySelector(`[data-key="${focusKey}"]`);
    if (successor instanceof HTMLElement) successor.focus();
  }

  /**
   * @param {Selected} selected
   * @returns {Column[]}
   */
  columnsOf({ profile, event, first, last, calls }) {
    const [before, after] = [this.sides[0], this.sides[this.sides.length - 1]];
    const { functions } = profile.data;
    /** @type {(key: "self" | "total", title: string) => Column[]} */
    const figures = (key, title) => {
      const share = (/** @type {number} */ id) => last.share(after[key][id]);
      const change = (/** @type {number} */ id) => share(id) - first.share(before[key][id]);
      /** @type {Column} */
      const changes = { key: `${key}Change`, title: "Change", value: change, cell: (id) =>
        element("td", { className: `figure ${change(id) > 0 ? "up" : "down"}` },
          change(id) ? formatChange(change(id)) : "") };
      return [
        { key, title, value: share,
          cell: (id) =>
            element("td", { className: "figure" }, formatAmount(event, after[key][id])) },
        { key: `${key}Share`, title: "%", value: share,
          cell: (id) => barCell(formatShare(share(id)), share(id)) },
        ...profile.isComparison ? [changes] : []];
    };
    const entered = this.entered[this.entered.length - 1];
    /** @type {Column} */
    const counts = { key: "calls", title: "Calls", value: (id) => entered[id],
      cell: (id) => element("td", { className: "figure" }, formatAmount(COUNTED, entered[id])) };
    return [...figures("self", "Self"), ...figures("total", "Total"),
      ...calls.some((side) => side.length) ? [counts] : [],
      { key: "name", title: "Function", value: (id) => functions[id].name,
        cell: (id) => this.nameCell(functions[id].name, id) },
      { key: "image", title: "Image", value: (id) => functions[id].image,
        cell: (id) => element("td", { className: "image" }, functions[id].image) }];
  }

  /**
   * @param {Column} column
   * @param {number} direction 0 if the table is not sorted by it
   */
  heading({ key, title }, direction) {
    const isText = key === "name" || key === "image";
    const descending = direction ? direction > 0 : !isText;
    const button = element("button",
      { onclick: () => this.store.set({ sort: (descending ? "-" : "") + key }) }, title);
    button.dataset.key = key;
    return element("th", { className: isText ? key : "figure",
      ariaSort: ["descending", "none", "ascending"][direction + 1] }, button);
  }

  /**
   * @param {string} name
   * @param {number} id
   */
  nameCell(name, id) {
    const button = element("button",
      { title: name, onclick: () => this.store.set({ function: id }) }, name);
    button.dataset.key = `function-${id}`;
    return element("td", { className: "name" }, button);
  }

  /**
   * @param {Selected} selected
   * @param {number} id
   */
  neighbours({ profile, event, last, calls }, id) {
    const { functions, listings } = profile.data;
    const traced = calls[calls.length - 1];
    const unit = traced.length ? COUNTED : event;
    const list = (/** @type {boolean} */ callers) => {
      const found = traced.length ? tracedNeighboursOf(traced, id, callers) :
        neighboursOf(profile, last, id, callers);
      const total = traced.length ? found.reduce((sum, [, count]) => sum + count, 0) :
        this.sides[this.sides.length - 1].total[id];
      const rows = found.slice(0, NEIGHBOUR_LIMIT).map(([other, amount]) =>
        element("tr", {}, element("td", { className: "figure" }, formatAmount(unit, amount)),
          barCell(formatShare(amount / total), amount / total),
            this.nameCell(functions[other].name, other)));
      return [element("h3", {}, callers ? "Called by" : "Calls"), rows.length ?
        element("table", { id: callers ? "callers" : "callees" }, ...rows) :
        element("p", { className: "note" }, "Nothing")];
    };
    const toCode = element("button",
      { className: "plain", onclick: () => this.store.set({ view: "code", function: id }) },
      "Show its code");
    toCode.hidden = !listings.some((listing) => listing.function === id);
    return [element("h2", {}, functions[id].name), toCode, ...list(true), ...list(false)];
  }
}
