// Figures as people read them.

const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e6) return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return nanoseconds >= 1e3 ? `${(nanoseconds / 1e3).toFixed(1)} µs` :
    `${Math.round(nanoseconds)} ns`;
}

/**
 * @param {import("./data.js").ProfileEvent} event
 * @param {number} amount
 * @param {boolean} [spelt] whether a plain number is followed by what it counts
 */
export function formatAmount({ unit }, amount, spelt = false) {
  if (unit === "bytes") return formatBytes(amount);
  if (unit === "nanoseconds") return formatDuration(amount);
  const plural = amount === 1 ? "" : "s";
  return WHOLE_NUMBER.format(amount) + (spelt && unit === "samples" ? ` sample${plural}` : "");
}

/** @param {number} share */
export function formatShare(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

/** @param {number} change of a share */
export function formatChange(change) {
  return `${change < 0 ? "−" : "+"}${(100 * Math.abs(change)).toFixed(2)} points`;
}

/**
 * A time on the axis: from the start, or in a long recording by the clock.
 * @param {import("./data.js").Data} data
 * @param {number} milliseconds
 */
export function formatMoment(data, milliseconds) {
  if (data.start && data.buckets * data.step > 600e3)
    return new Date(data.start + milliseconds).toLocaleTimeString("en-GB");
  return `${Number((milliseconds / 1000).toFixed(3))} s`;
}
