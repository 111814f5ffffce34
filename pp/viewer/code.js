// Annotated source and assembly of the hottest functions.
import { barCell, byId, element } from "./dom.js";
import { formatAmount, formatShare } from "./format.js";

const HOT_SHARE = 0.1; // of a listing's samples

/**
 * @param {import("./data.js").Listing} listing
 * @param {import("./selection.js").Selected} selected
 * @param {Map<number, number>} amounts by mark
 */
function listingSection({ kind, title, rows }, { event, last }, amounts) {
  const amountOf = (/** @type {number} */ mark) => amounts.get(mark) ?? 0;
  const sum = rows.reduce((total, [, , mark]) => total + amountOf(mark), 0);
  const lines = rows.map(([label, text, mark]) => {
    const amount = amountOf(mark);
    return element("tr", { className: amount && amount >= HOT_SHARE * sum ? "hot" : "" },
      element("td", { className: "figure" }, amount ? formatAmount(event, amount) : ""),
      barCell(amount ? formatShare(last.share(amount)) : "", amount && amount / sum),
      element("td", { className: "figure label" }, label),
      element("td", { className: "text" }, text));
  });
  return element("section", { className: kind },
    element("h3", {}, `${title} · ${formatAmount(event, sum, true)}`),
    element("table", {}, ...lines));
}

export class CodeView {
  /** @param {import("./state.js").Store} store */
  constructor(store) {
    this.store = store;
    this.chooser = /** @type {HTMLSelectElement} */ (byId("code-function"));
    this.chooser.onchange = () => store.set({ function: Number(this.chooser.value) });
  }

  /** @param {import("./selection.js").Selected} selected */
  show(selected) {
    const { functions, listings, places } = selected.profile.data;
    const ids = [...new Set(listings.map((listing) => listing.function))];
    const chosen = ids.includes(this.store.state.function) ? this.store.state.function : ids[0];
    /** @type {Map<number, number>} */
    const amounts = new Map();
    places.forEach((marks, place) => {
      for (const mark of marks)
        amounts.set(mark, (amounts.get(mark) ?? 0) + selected.last.places[place]);
    });
    this.chooser.replaceChildren(
      ...ids.map((id) => new Option(functions[id].name, String(id), false, id === chosen)));
    for (const kind of ["source", "assembly"]) {
      const sections = listings
        .filter((listing) => listing.function === chosen && listing.kind === kind)
        .map((listing) => listingSection(listing, selected, amounts));
      const pane = byId(kind);
      pane.replaceChildren(...sections.length ? sections :
        [element("p", { className: "note" }, `The ${kind} of this function was not found.`)]);
      const hottest = /** @type {HTMLElement | null} */ (pane.querySelector(".hot"));
      if (hottest)
        pane.scrollTop += hottest.getBoundingClientRect().top -
          pane.getBoundingClientRect().top - pane.clientHeight / 3;
    }
  }
}
