// The flame graph's tree. A box's children are worked out only when they are wide enough to see.
import { CATEGORIES } from "./data.js";

/** @typedef {import("./selection.js").Selected} Selected */

export class Box {
  /**
   * @param {Selected} selected
   * @param {boolean} inverted
   * @param {Box | null} parent
   * @param {number} id of its function; -1 for the root
   */
  constructor(selected, inverted, parent, id) {
    this.selected = selected;
    this.inverted = inverted;
    this.parent = parent;
    this.id = id;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {number[]} The nodes that it stands for. */
    this.nodes = [];
    /** @type {number[]} Inverted: for each of those, the leaf whose samples lead there. */
    this.leaves = [];
    this.before = 0;
    this.amount = 0;
    this.byCategory = CATEGORIES.map(() => 0);
    /** @type {Box[] | null} */
    this.known = null;
  }

  /**
   * @param {Selected} selected
   * @param {boolean} inverted
   */
  static root(selected, inverted) {
    const root = new Box(selected, inverted, null, -1);
    root.nodes = [0];
    root.before = selected.first.all;
    root.amount = selected.last.all;
    return root;
  }

  /** In a comparison this is the mean of both shares, so that what has gone still shows. */
  get width() {
    return (this.selected.first.share(this.before) + this.selected.last.share(this.amount)) / 2;
  }

  get change() {
    return this.selected.last.share(this.amount) - this.selected.first.share(this.before);
  }

  get category() {
    return CATEGORIES[this.byCategory.indexOf(Math.max(...this.byCategory))];
  }

  /** @returns {number[]} */
  get path() {
    const ids = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) ids.push(box.id);
    return ids.reverse();
  }

  /**
   * As far as the path leads.
   * @param {number[]} path
   */
  follow(path) {
    /** @type {Box} */
    let box = this;
    for (const id of path) {
      const child = box.children.find((candidate) => candidate.id === id);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @returns {Box[]} widest first */
  get children() {
    if (this.known) return this.known;
    const { profile, first, last } = this.selected;
    const [before, after] = this.inverted ? [first.self, last.self] : [first.total, last.total];
    /** @type {Map<number, Box>} */
    const children = new Map();
    const add = (/** @type {number} */ node, /** @type {number} */ source) => {
      if (!node || !(before[source] || after[source])) return;
      const id = profile.functionOf[node];
      let child = children.get(id);
      if (!child) children.set(id, child = new Box(this.selected, this.inverted, this, id));
      child.nodes.push(node);
      if (this.inverted) child.leaves.push(source);
      child.before += before[source];
      child.amount += after[source];
      child.byCategory[profile.categoryOf[node]] += before[source] + after[source];
    };
    if (!this.inverted) {
      for (const node of this.nodes)
        for (let child = profile.firstChild[node]; child; child = profile.nextSibling[child])
          add(child, child);
    } else if (this.parent) {
      this.nodes.forEach((node, i) => add(profile.parent[node], this.leaves[i]));
    } else {
      for (let node = 1; node < after.length; node++) add(node, node);
    }
    this.known = [...children.values()].sort((a, b) => b.width - a.width || a.id - b.id);
    return this.known;
  }
}
