const MARGIN = { left: 76, right: 8, top: 74, bottom: 24 };
const FEWEST = { steps: 2, bytes: 16 };

/** The steps and offsets in view, and where on the canvas they fall. */
class Viewport {
  constructor(steps, bytes) {
    this.whole = { first: 0, end: steps, low: 0, high: bytes };
    this.show(this.whole);
  }

  resize(width, height) {
    this.left = MARGIN.left;
    this.right = width - MARGIN.right;
    this.top = MARGIN.top;
    this.bottom = height - MARGIN.bottom;
  }

  show({ first, end, low, high }) {
    const within = (from, to, least, most) => {
      const span = Math.min(most, Math.max(least, to - from));
      const start = Math.max(0, Math.min((from + to - span) / 2, most - span));
      return [start, start + span];
    };
    [this.first, this.end] = within(first, end, FEWEST.steps, this.whole.end);
    [this.low, this.high] = within(low, high, FEWEST.bytes, this.whole.high);
  }

  /** Scales the steps by `across` and the offsets by `up`, about one point. */
  zoom(across, up, step = (this.first + this.end) / 2, offset = (this.low + this.high) / 2) {
    this.show({
      first: step - (step - this.first) * across,
      end: step + (this.end - step) * across,
      low: offset - (offset - this.low) * up,
      high: offset + (this.high - offset) * up,
    });
  }

  pan(steps, bytes) {
    this.show({ first: this.first + steps, end: this.end + steps, low: this.low + bytes, high: this.high + bytes });
  }

  x(step) {
    return this.left + ((step - this.first) / (this.end - this.first)) * (this.right - this.left);
  }

  y(offset) {
    return this.bottom - ((offset - this.low) / (this.high - this.low)) * (this.bottom - this.top);
  }

  step(x) {
    return this.first + ((x - this.left) / (this.right - this.left)) * (this.end - this.first);
  }

  offset(y) {
    return this.low + ((this.bottom - y) / (this.bottom - this.top)) * (this.high - this.low);
  }

  sees(block) {
    return block.first < this.end && block.last + 1 > this.first && block.low < this.high && block.high > this.low;
  }
}
