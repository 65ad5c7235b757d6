// The part of the plane that is in view, and the way between its coordinates and pixels.

const PIXELS_BETWEEN_TICKS = 70;
const FINEST_PIXELS = 1.5; // a dragged point moves in round steps of at least this length
const MAGNET_PIXELS = 4; // this near a grid line, it lands on the line

/** Return the least of 1, 2, 5, 10, 20, … or 0.5, 0.2, … that is at least `size`. */
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= size);
}

/** Return the nearest multiple of `step`, as a short decimal. */
function rounded(value, step) {
  return Number((Math.round(value / step) * step).toPrecision(14));
}

class Axis {
  /** `start` lies at pixel 0, and `end` at the last. */
  constructor(start, end, pixels) {
    this.start = start;
    this.end = end;
    this.pixels = pixels;
    this.unit = Math.abs(end - start) / pixels;
    this.tick = roundStep(this.unit * PIXELS_BETWEEN_TICKS);
  }

  pixelOf(value) {
    return ((value - this.start) / (this.end - this.start)) * this.pixels;
  }

  /** Return a round value near a pixel, which is kept within the view. */
  valueAt(pixel) {
    const share = Math.min(Math.max(pixel / this.pixels, 0.01), 0.99);
    const value = this.start + share * (this.end - this.start);
    const onGrid = rounded(value, this.tick);
    if (Math.abs(onGrid - value) <= MAGNET_PIXELS * this.unit) return onGrid;
    return rounded(value, roundStep(this.unit * FINEST_PIXELS));
  }

  /** Return the round value that lies some tenths of a grid cell above `value`. */
  stepped(value, tenths) {
    return rounded(value + (tenths * this.tick) / 10, this.tick / 10);
  }

  get ticks() {
    const first = Math.ceil(Math.min(this.start, this.end) / this.tick);
    const length = Math.floor(Math.max(this.start, this.end) / this.tick) - first + 1;
    return Array.from({ length }, (_, k) => rounded((first + k) * this.tick, this.tick));
  }
}

/** Return `bounds` with its width and its height multiplied, about its middle. */
export function scaled(bounds, widthFactor, heightFactor = widthFactor) {
  const { left, right, bottom, top } = bounds;
  const wider = ((right - left) * (widthFactor - 1)) / 2;
  const taller = ((top - bottom) * (heightFactor - 1)) / 2;
  const sides = {
    left: left - wider,
    right: right + wider,
    bottom: bottom - taller,
    top: top + taller,
  };
  return { ...bounds, ...sides };
}

export class Paper {
  /** Show at least `bounds` on so many pixels. */
  constructor(bounds, [width, height]) {
    const shape = (bounds.right - bounds.left) / (bounds.top - bounds.bottom);
    const stretch = bounds.is_to_scale ? width / height / shape : 1;
    const shown = scaled(bounds, Math.max(stretch, 1), Math.max(1 / stretch, 1));
    this.pixels = [width, height];
    this.bounds = shown;
    this.across = new Axis(shown.left, shown.right, width);
    this.up = new Axis(shown.top, shown.bottom, height);
  }

  /** What Python is told of the paper. */
  toJSON() {
    return { ...this.bounds, pixels: this.pixels };
  }

  pixelOf([across, up]) {
    return [this.across.pixelOf(across), this.up.pixelOf(up)];
  }

  pointAt([x, y]) {
    return [this.across.valueAt(x), this.up.valueAt(y)];
  }
}
