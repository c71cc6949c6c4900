const DRAG_PIXELS = 5;
const NEAR_PIXELS = 2;

/** The layout as the user handles it: hover, zoom, pan and pick. */
class Layout {
  /** `describe` and `onPick` are given what is under the pointer: `{block}`, or `{step}` in the strip of live bytes. */
  constructor(data, describe, onPick) {
    Object.assign(this, { data, describe, onPick, found: null, marked: { names: new Set() } });
    this.overlay = byId("overlay");
    this.view = new Viewport(Math.max(1, data.live.length), data.top * 1.08);
    this.picture = new Picture(byId("picture"), this.view, data);
    byId("legend").append(...data.key.map(([words, paint]) => element("span", {}, swatch(paint), words)));
    byId("legend-notes").textContent = data.notes.join(" ");
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(this.overlay);
  }

  listen() {
    const { overlay, view } = this;
    overlay.onpointerdown = (event) => {
      if (event.button) return;
      this.drag = { from: event, to: event, pans: event.shiftKey, moved: false };
      overlay.setPointerCapture(event.pointerId);
    };
    overlay.onpointermove = (event) => (this.drag ? this.dragTo(event) : this.hover(event));
    overlay.onpointerup = (event) => this.release(event);
    overlay.onpointerleave = overlay.onpointercancel = () => {
      this.drag = null;
      this.hover(null);
    };
    overlay.ondblclick = byId("zoom-all").onclick = () => this.show(view.whole);
    overlay.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    byId("zoom-in").onclick = () => this.zoom(0.5, 1);
    byId("zoom-out").onclick = () => this.zoom(2, 2);
    byId("zoom-peak").onclick = () => this.show({ ...view.whole, first: this.data.peak - 8, end: this.data.peak + 9 });
  }

  show(range) {
    this.view.show(range);
    this.redraw();
  }

  zoom(...how) {
    this.view.zoom(...how);
    this.redraw();
  }

  /** Fades all but these names; null for none. */
  highlight(names) {
    this.found = names;
    this.redraw();
  }

  /** Outlines the blocks with these names, and a step if one is given. */
  mark(names, step) {
    this.marked = { names: new Set(names), step };
    this.drawOverlay();
  }

  /** Zooms so that the marked blocks and step are easy to see. */
  goToMarked() {
    const { names, step } = this.marked;
    const blocks = this.data.blocks.filter((block) => isAmong(block, names));
    if (step !== undefined) return this.show({ ...this.view.whole, first: step - 10, end: step + 11 });
    if (!blocks.length) return;
    const extreme = (pick, field) => blocks.reduce((best, block) => pick(best, block[field]), blocks[0][field]);
    const [first, last] = [extreme(Math.min, "first"), extreme(Math.max, "last")];
    const [low, high] = [extreme(Math.min, "low"), extreme(Math.max, "high")];
    const [steps, bytes] = [Math.max(8, (last - first) / 2), (high - low) * 8];
    this.show({ first: first - steps, end: last + 1 + steps, low: low - bytes, high: high + bytes });
  }

  scroll(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const factor = Math.exp(Math.max(-0.4, Math.min(0.4, event.deltaY / 100)));
    this.zoom(factor, factor > 1 ? factor : 1, this.view.step(event.offsetX), this.view.offset(event.offsetY));
  }

  dragTo(event) {
    const { drag, view } = this;
    const previous = drag.to;
    drag.to = event;
    drag.moved ||= Math.hypot(event.x - drag.from.x, event.y - drag.from.y) > DRAG_PIXELS;
    this.hover(null);
    if (!drag.pans) return;
    view.pan(view.step(previous.x) - view.step(event.x), view.offset(previous.y) - view.offset(event.y));
    this.redraw();
  }

  /** The dragged box. A level drag keeps the offsets as they are. */
  draggedRange() {
    const { view, drag } = this;
    const { x, y } = this.overlay.getBoundingClientRect();
    const ends = [drag.from, drag.to];
    const [first, end] = ends.map((event) => view.step(event.x - x)).sort((a, b) => a - b);
    const [low, high] = ends.map((event) => view.offset(event.y - y)).sort((a, b) => a - b);
    const level = Math.abs(drag.from.y - drag.to.y) < 4 * DRAG_PIXELS;
    return { first, end, low: level ? view.low : low, high: level ? view.high : high };
  }

  release(event) {
    if (!this.drag) return;
    if (!this.drag.moved) this.onPick(this.under(event));
    else if (!this.drag.pans) this.show(this.draggedRange());
    this.drag = null;
  }

  under({ offsetX: x, offsetY: y }) {
    const { view } = this;
    if (x < view.left || x >= view.right || y > view.bottom) return null;
    const step = view.step(x);
    if (y < view.top) return this.data.live.length ? { step: Math.floor(step) } : null;
    const hit = (slack) => {
      const [left, right] = [view.step(x - slack), view.step(x + slack)];
      const [low, high] = [view.offset(y + slack), view.offset(y - slack)];
      return this.data.blocks.findLast((block) => {
        if (block.high <= low || block.low > high) return false;
        const up = (view.offset(y) - block.low) / (block.high - block.low);
        return block.first + block.grows * up <= right && left < block.last + 1 - block.shrinks * (1 - up);
      });
    };
    const block = hit(0) ?? hit(NEAR_PIXELS);
    return block ? { block } : null;
  }

  hover(event) {
    const tooltip = byId("tooltip");
    this.hovered = event && this.under(event);
    tooltip.hidden = !this.hovered;
    this.drawOverlay();
    if (!this.hovered) return;
    tooltip.replaceChildren(...this.describe(this.hovered).map((line) => element("div", {}, line)));
    const beside = (at, size, room) => Math.max(0, at + size + 24 < room ? at + 14 : at - size - 14);
    tooltip.style.left = "0";
    tooltip.style.left = `${beside(event.x, tooltip.offsetWidth, innerWidth)}px`;
    tooltip.style.top = `${beside(event.y, tooltip.offsetHeight, innerHeight)}px`;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      const { view, overlay } = this;
      this.frame = null;
      view.resize(overlay.clientWidth, overlay.clientHeight);
      this.picture.draw(this.found);
      this.drawOverlay();
      byId("range").textContent = `Steps ${grouped(Math.floor(view.first))} to ${grouped(Math.ceil(view.end) - 1)}`;
    });
  }

  drawOverlay() {
    const { view, hovered, marked, drag } = this;
    const context = Object.assign(freshContext(this.overlay), { fillStyle: "#17497c20", lineWidth: 2 });
    const shade = ({ first, end }, top, bottom) => {
      const [left, right] = [Math.max(view.left, view.x(first)), Math.min(view.right, view.x(end))];
      if (left < right) context.fillRect(left, top, Math.max(2, right - left), bottom - top);
    };
    for (const step of [marked.step, hovered?.step]) shade({ first: step, end: step + 1 }, STRIP.top, view.bottom);
    clipToArena(context, view);
    if (drag?.moved && !drag.pans) {
      const range = this.draggedRange();
      shade(range, view.y(range.high), view.y(range.low));
    }
    for (const block of this.data.blocks) {
      if (block !== hovered?.block && !(isAmong(block, marked.names) && view.sees(block))) continue;
      context.strokeStyle = block === hovered?.block ? this.data.colours.ink : this.data.colours.peak;
      traceBlock(context, view, block);
      context.stroke();
    }
  }
}
