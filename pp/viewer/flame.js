// The flame graph. Its canvas is as tall as the window shows, and draws the rows scrolled to.
import { Box } from "./boxes.js";
import { beginDrawing, byId, fitText, legendEntry, showTooltip, themeColours } from "./dom.js";
import { formatAmount, formatChange, formatShare } from "./format.js";

/**
 * @typedef {{box: Box, x: number, width: number, rest?: [x: number, width: number]}} Placed
 *   `rest` spans its children that are too narrow to draw, which would pass for its own time.
 */

const ROW_HEIGHT = 19;
const NARROWEST = 0.6; // pixels
// A method's return type, and the packages of its class and parameters.
const JAVA_PREFIXES = /^[\w.$[\]]+ (?=[\w$]+\.\S+\()|\b(?:[a-z]\w*\.)+(?=[A-Z]\w+)/g;
const CATEGORY_NAMES = {
  java: "Java or other JIT code",
  inlined: "inlined",
  interpreted: "interpreted",
  native: "native",
  kernel: "kernel",
  other: "cut or unknown",
};

export class FlameView {
  /** @param {import("./state.js").Store} store */
  constructor(store) {
    this.store = store;
    this.scroller = byId("flame-scroller");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    /** @type {Box | null} */
    this.root = null;
    /** @type {Box | null} The one that the keyboard is on. */
    this.current = null;
    /** @type {Placed[][]} */
    this.rows = [];
    /** @type {boolean[]} */
    this.matches = [];
    this.scroller.onscroll = () => this.draw();
    this.canvas.onmousemove = (pointer) => {
      const box = this.boxAt(pointer);
      this.canvas.style.cursor = box ? "pointer" : "";
      showTooltip(pointer, box ? this.describe(box) : []);
    };
    this.canvas.onmouseleave = (pointer) => showTooltip(pointer, []);
    this.canvas.onclick = (pointer) => this.zoomTo(this.boxAt(pointer));
    this.canvas.onkeydown = (key) => this.onKey(key);
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    byId("inverted").onclick = () => store.set({ inverted: 1 - store.state.inverted, zoom: "" });
    byId("unzoom").onclick = () => store.set({ zoom: "" });
  }

  /**
   * @param {import("./selection.js").Selected} selected
   * @param {boolean[]} matches for each function; empty without a search
   */
  show(selected, matches) {
    const { inverted, zoom } = this.store.state;
    if (this.root?.selected !== selected || this.root.inverted !== Boolean(inverted))
      this.root = Box.root(selected, Boolean(inverted));
    const zoomed = this.root.follow(zoom ? zoom.split(".").map(Number) : []);
    this.matches = matches;
    this.place(zoomed);
    byId("inverted").ariaPressed = String(Boolean(inverted));
    byId("unzoom").hidden = !zoomed.parent;
    byId("legend").replaceChildren(...(selected.profile.isComparison ?
      [legendEntry("grew", "share grew"), legendEntry("shrank", "share shrank"),
        legendEntry("other", "about the same")] :
      Object.entries(CATEGORY_NAMES).map(([colour, text]) => legendEntry(colour, text))));
    this.moveTo(zoomed);
  }

  /** @param {Box} zoomed */
  place(zoomed) {
    const width = this.scroller.clientWidth;
    const scale = width / (zoomed.width || 1);
    this.rows = [];
    for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
      this.rows[box.depth] = [{ box, x: 0, width }];
    for (let depth = zoomed.depth; this.rows[depth]; depth++) {
      for (const placed of this.rows[depth]) {
        let x = placed.x;
        for (const box of placed.box.children) {
          const span = box.width * scale;
          if (span < NARROWEST) (placed.rest ??= [x, 0])[1] += span;
          else (this.rows[depth + 1] ??= []).push({ box, x, width: span });
          x += span;
        }
      }
    }
    byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  /**
   * @param {Box} box
   * @returns {[colour: string, strength: number]}
   */
  colourOf(box) {
    if (this.matches[box.id]) return ["match", 1];
    const fading = this.matches.length ? 0.35 : 1;
    if (!box.parent) return ["other", fading];
    // Neighbours of one category differ a little, so that their edges show.
    if (!box.selected.profile.isComparison)
      return [box.category, fading * (1 - box.id * 7 % 5 * 0.05)];
    const growth = box.change / box.width;
    if (Math.abs(growth) < 0.05) return ["other", fading];
    return [growth > 0 ? "grew" : "shrank", fading * Math.min(0.35 + Math.abs(growth), 1)];
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    const pen = beginDrawing(this.canvas, clientWidth,
      Math.min(clientHeight, this.rows.length * ROW_HEIGHT));
    const colour = themeColours();
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const focused = this.canvas.matches(":focus-visible");
    const visible = this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2);
    for (const { box, x, width, rest } of visible.flat()) {
      const y = box.depth * ROW_HEIGHT - scrollTop;
      const [fill, strength] = this.colourOf(box);
      if (rest) {
        pen.globalAlpha = 0.5;
        pen.fillStyle = colour("other");
        pen.fillRect(rest[0], y + ROW_HEIGHT, rest[1], ROW_HEIGHT - 1);
      }
      pen.globalAlpha = strength;
      pen.fillStyle = colour(fill);
      pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      if (width <= 24 && box !== this.current) continue;
      pen.globalAlpha = 1;
      pen.fillStyle = pen.strokeStyle = colour("text");
      if (width > 24) pen.fillText(this.labelOf(pen, box, width - 8), x + 4, y + ROW_HEIGHT / 2);
      pen.lineWidth = 2;
      if (focused && box === this.current) pen.strokeRect(x + 1, y + 1, width - 3, ROW_HEIGHT - 3);
    }
  }

  /**
   * A name that does not fit loses its packages first.
   * @param {CanvasRenderingContext2D} pen
   * @param {Box} box
   * @param {number} room
   */
  labelOf(pen, box, room) {
    const name = this.nameOf(box);
    const fitted = fitText(pen, name, room);
    return fitted === name ? name :
      fitText(pen, name.replace(JAVA_PREFIXES, ""), room);
  }

  /** @param {Box} box */
  nameOf(box) {
    return box.parent ? box.selected.profile.data.functions[box.id].name : "all";
  }

  /** @param {Box} box */
  describe(box) {
    const { profile, event, first, last } = box.selected;
    const figures = (/** @type {typeof last} */ side, /** @type {number} */ amount) =>
      `${formatAmount(event, amount, true)}, ${formatShare(side.share(amount))}`;
    const lines = [this.nameOf(box)];
    if (profile.isComparison) {
      lines.push(`before: ${figures(first, box.before)}`, `after: ${figures(last, box.amount)}`,
        formatChange(box.change));
    } else {
      lines.push(figures(last, box.amount));
    }
    if (box.parent)
      lines.push([CATEGORY_NAMES[box.category],
        profile.data.functions[box.id].image].filter(Boolean).join(", in "));
    return lines;
  }

  /** @param {MouseEvent} pointer */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  /** @param {Box | null | undefined} box */
  zoomTo(box) {
    if (box) this.store.set({ zoom: box.path.join("."), function: box.id });
  }

  /** @param {Box} box */
  moveTo(box) {
    const top = box.depth * ROW_HEIGHT;
    const lowest = top + 4 * ROW_HEIGHT - this.scroller.clientHeight;
    this.current = box;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, lowest), top);
    byId("detail").textContent = this.describe(box).join(" · ");
    this.draw();
  }

  /** @param {KeyboardEvent} key */
  onKey(key) {
    const box = this.current;
    if (!box || key.altKey) return;
    const row = this.rows[box.depth];
    const at = row.findIndex((placed) => placed.box === box);
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: box.parent,
      ArrowDown: this.rows[box.depth + 1]?.find((placed) => placed.box.parent === box)?.box,
      ArrowLeft: row[at - 1]?.box,
      ArrowRight: row[at + 1]?.box,
    };
    if (key.key === "Enter") this.zoomTo(box);
    else if (key.key === "Escape") this.zoomTo(this.root);
    else if (key.key in targets) this.moveTo(targets[key.key] ?? box);
    else return;
    key.preventDefault();
  }
}
