// Whatever comes from a model reaches the page through `textContent` or a canvas, never as markup.

const byId = (id) => document.getElementById(id);
const grouped = new Intl.NumberFormat("en").format;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const unitOf = (bytes) => Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));

function formatSize(bytes) {
  const unit = unitOf(bytes);
  const value = bytes / 1024 ** unit;
  return `${value.toFixed(unit === 0 ? 0 : value < 10 ? 2 : 1)} ${UNITS[unit]}`;
}
