// Small aids for the page's elements. Names from the profile only ever become text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * A table cell with a bar behind its text.
 * @param {string} text
 * @param {number} share
 */
export function barCell(text, share) {
  const cell = element("td", { className: "figure bar" }, text);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}

/**
 * @param {string} colour the name of a style variable
 * @param {string} text
 */
export function legendEntry(colour, text) {
  const swatch = element("i", {});
  swatch.style.background = `var(--${colour})`;
  return element("span", {}, swatch, text);
}

/** Looks up the theme's colours, by the names of their style variables. */
export function themeColours() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => known[name] ??= style.getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas and sizes it, in CSS pixels, for this screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function beginDrawing(canvas, width, height) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
export function fitText(pen, text, room) {
  let shown = text.slice(0, room / 4);
  if (shown === text && pen.measureText(text).width <= room) return text;
  for (let width; shown && (width = pen.measureText(`${shown}…`).width) > room;)
    shown = shown.slice(0, Math.min(shown.length - 1, shown.length * room / width));
  return shown.length > 1 ? `${shown}…` : "";
}

/**
 * @param {MouseEvent} pointer
 * @param {string[]} lines none hides it; the first is its heading
 */
export function showTooltip(pointer, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  const below = pointer.clientY + 18;
  const left = Math.min(pointer.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
  const fits = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${fits ? below : pointer.clientY - tooltip.offsetHeight - 8}px`;
}
