const FONT = "11px system-ui, sans-serif";
const STRIP = { top: 18, bottom: 62 };
const FADED = 0.22;

/** A canvas' context, cleared, with one unit to the CSS pixel. */
function freshContext(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: FONT, textBaseline: "middle" });
}

function fillOf([fill, edge, hatch]) {
  if (!hatch) return fill;
  const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = fill;
  tile.fillRect(0, 0, 6, 6);
  tile.fillStyle = edge;
  tile.globalAlpha = 0.7;
  for (const at of hatch.startsWith("/") ? [0, 1, 2, 3, 4, 5] : [2]) tile.fillRect(at, 5 - at, 1, 1);
  return tile.createPattern(tile.canvas, "repeat");
}

function swatch(paint) {
  const context = freshContext(element("canvas"), 18, 12);
  Object.assign(context, { fillStyle: fillOf(paint), strokeStyle: paint[1] });
  context.fillRect(0, 0, 18, 12);
  context.strokeRect(0.5, 0.5, 17, 11);
  return context.canvas;
}

function traceBlock(context, view, { first, last, low, high, grows, shrinks }) {
  context.beginPath();
  context.moveTo(view.x(first), view.y(low));
  context.lineTo(view.x(last + 1 - shrinks), view.y(low));
  context.lineTo(view.x(last + 1), view.y(high));
  context.lineTo(view.x(first + grows), view.y(high));
  context.closePath();
}

/** Reserved room is only named after a tensor, which has a block of its own. */
const isAmong = (block, names) => block.role !== "reserved" && names.has(block.name);

function clipToArena(context, view) {
  context.beginPath();
  context.rect(view.left, view.top, view.right - view.left, view.bottom - view.top);
  context.clip();
}

/** Draws the layout. What follows the pointer is on another canvas, so that this is drawn only when the view moves. */
class Picture {
  constructor(canvas, view, layout) {
    Object.assign(this, { canvas, view, layout, fills: layout.paints.map(fillOf) });
  }

  /** `found`: the names that stand out, or null for all. */
  draw(found) {
    const context = (this.context = freshContext(this.canvas));
    const blocks = this.layout.blocks.filter((block) => this.view.sees(block));
    this.drawAxes();
    this.drawStrip();
    clipToArena(context, this.view);
    for (const block of blocks) {
      const standsOut = found && isAmong(block, found);
      context.globalAlpha = !found || standsOut ? 1 : FADED;
      this.drawBlock(block, standsOut);
      this.drawLabel(block);
    }
    context.globalAlpha = found ? FADED : 1;
    this.drawOutlines();
    context.globalAlpha = 1;
    this.drawLevels();
  }

  drawBlock(block, found) {
    const { context, view } = this;
    const [x, y] = [view.x(block.first), view.y(block.high)];
    const [width, height] = [view.x(block.last + 1) - x, view.y(block.low) - y];
    const [fill, edge] = this.layout.paints[block.paint];
    if (Math.min(width, height) < 2.5) {
      // Too small for an edge or a pattern, but never too small to be seen.
      context.fillStyle = found ? this.layout.colours.ink : fill;
      context.fillRect(x, y, Math.max(width, found ? 2 : 1), Math.max(height, found ? 2 : 1));
      return;
    }
    traceBlock(context, view, block);
    Object.assign(context, { fillStyle: this.fills[block.paint], strokeStyle: edge, lineWidth: 0.5 });
    if (found) Object.assign(context, { strokeStyle: this.layout.colours.ink, lineWidth: 1.2 });
    context.fill();
    context.stroke();
  }

  drawLabel(block) {
    const { context, view } = this;
    const left = Math.max(view.left, view.x(block.first + block.grows));
    const right = Math.min(view.right, view.x(block.last + 1 - block.shrinks));
    const [top, bottom] = [Math.max(view.top, view.y(block.high)), Math.min(view.bottom, view.y(block.low))];
    if (right - left < 70 || bottom - top < 15 || block.role === "reserved") return;
    const room = right - left - 10;
    let text = block.label.slice(-Math.ceil(room / 4));
    while (context.measureText(`…${text}`).width > room) text = text.slice(Math.ceil(text.length / 12));
    if (text !== block.label) text = `…${text}`;
    const [fill, , hatch] = this.layout.paints[block.paint];
    this.write(text, (left + right) / 2, (top + bottom) / 2, "center", this.layout.colours.ink, hatch && fill);
  }

  drawOutlines() {
    const { context, view } = this;
    context.lineWidth = Math.min(1.6, Math.max(0.6, view.x(1) - view.x(0)));
    context.lineCap = "round";
    for (const [colour, segments] of this.layout.outlines) {
      context.strokeStyle = colour;
      context.beginPath();
      for (const [[x0, y0], [x1, y1]] of segments) {
        context.moveTo(view.x(x0), view.y(y0));
        context.lineTo(view.x(x1), view.y(y1));
      }
      context.stroke();
    }
  }

  drawLevels() {
    const { context, view, layout } = this;
    const peak = view.x(layout.peak + 0.5);
    this.line(peak, view.top, peak, view.bottom, layout.colours.peak, [2, 3]);
    const levels = layout.levels.filter(({ bytes }) => view.low <= bytes && bytes <= view.high);
    for (const { bytes, colour, dashes } of levels) {
      this.line(view.left, view.y(bytes), view.right, view.y(bytes), colour, dashes);
    }
    let right = view.right - 3;
    let above = -Infinity;
    for (const { bytes, words, colour } of levels.sort((a, b) => b.bytes - a.bytes)) {
      if (view.y(bytes) - above > 16) right = view.right - 3;
      above = view.y(bytes);
      this.write(words, right, above - 9, "right", colour, "#fff");
      right -= context.measureText(words).width + 14;
    }
  }

  drawAxes() {
    const { view } = this;
    const { muted, rule } = this.layout.colours;
    this.line(view.left, view.top, view.left, view.bottom, rule);
    this.line(view.left, view.bottom, view.right, view.bottom, rule);
    const bytes = 2 ** Math.ceil(Math.log2(Math.max(1, (view.high - view.low) / 8)));
    const unit = Math.min(unitOf(view.high), unitOf(bytes * 4));
    for (let offset = Math.ceil(view.low / bytes) * bytes; offset <= view.high; offset += bytes) {
      const words = offset ? `${grouped(offset / 1024 ** unit)} ${UNITS[unit]}` : "0";
      this.write(words, view.left - 7, view.y(offset), "right", muted);
    }
    const least = Math.max(1, view.step(60) - view.step(0));
    const steps = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    for (let step = Math.ceil((view.first - 0.5) / steps) * steps; step + 0.5 <= view.end; step += steps) {
      this.write(grouped(Math.abs(step)), view.x(step + 0.5), view.bottom + 13, "center", muted);
    }
  }

  /** Each column of pixels shows the fullest of its steps, so that no peak is lost. */
  drawStrip() {
    const { context, view } = this;
    const { live, peak, colours } = this.layout;
    const scale = (STRIP.bottom - STRIP.top) / Math.max(1, live[peak] ?? 0);
    context.fillStyle = colours.live;
    for (let x = view.left; x < view.right; x++) {
      let most = 0;
      for (let step = Math.floor(view.step(x)); step < view.step(x + 1); step++) most = Math.max(most, live[step] ?? 0);
      context.fillRect(x, STRIP.bottom - most * scale, 1, most * scale);
    }
    this.write("live bytes", view.left - 7, STRIP.bottom - 8, "right", colours.muted);
    const x = view.x(peak + 0.5);
    if (live.length && view.left <= x && x <= view.right) {
      const words = `peak ${formatSize(live[peak])} at step ${peak}`;
      const onLeft = x < (view.left + view.right) / 2;
      if (onLeft) this.write(`▼ ${words}`, x - 5, 9, "left", colours.peak);
      else this.write(`${words} ▼`, x + 5, 9, "right", colours.peak);
    }
  }

  line(x0, y0, x1, y1, colour, dashes = []) {
    const context = Object.assign(this.context, { strokeStyle: colour, lineWidth: 1, lineCap: "butt" });
    context.setLineDash(dashes);
    context.beginPath();
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
    context.stroke();
    context.setLineDash([]);
  }

  write(text, x, y, align, colour, backdrop) {
    const context = Object.assign(this.context, { textAlign: align });
    if (backdrop) {
      const { width } = context.measureText(text);
      context.fillStyle = backdrop;
      context.fillRect(x - width * { left: 0, center: 0.5, right: 1 }[align] - 2, y - 7, width + 4, 14);
    }
    context.fillStyle = colour;
    context.fillText(text, x, y);
  }
}
