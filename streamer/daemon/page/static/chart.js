// One uPlot chart in a card. All of them share the time axis and the cursor.

import { dot, el, fill } from "./dom.js";
import { color } from "./theme.js";
import { clock, number } from "./words.js";

const FONT = "12px system-ui, sans-serif";
const GAP_FACTOR = 10;
const SHORTEST_GAP = 120;

export class Chart {
  /**
   * Each of `lines` holds uPlot's options for a series. `say` words a value, `y` and `range` shape the
   * y axis, `bands` fill between lines, and `beneath` draws under them.
   */
  constructor(parent, { title, height, lines, say = number, y, range, bands, beneath }) {
    const holder = el("div.plot"), legend = el("div.legend");
    this.key = el("div.legend");
    this.card = el("section.card.chart", el("header", el("h2", title), legend), holder, this.key);
    Object.assign(holder, { role: "img", ariaLabel: `${title}, over time` });
    parent.append(this.card);

    const axis = { stroke: color("muted"), font: FONT, ticks: { show: false }, gap: 4 };
    const grid = { stroke: `${color("muted")}26`, width: 1 };
    const times = (_, ticks, __, ___, step) => ticks.map((time) => clock(time, step < 60));
    const readOut = (plot) => {
      const index = plot.cursor.idx ?? plot.data[0].length - 1;
      const values = lines.map(({ label, stroke }, line) => {
        const value = plot.data[line + 1][index];
        return value != null && el("span", dot(stroke), `${label} ${say(value)}`);
      });
      fill(legend, values, plot.cursor.idx != null && index >= 0 && el("span", clock(plot.data[0][index], true)));
    };
    const options = {
      width: holder.clientWidth,
      height,
      bands,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "time", setSeries: false } },
      scales: { x: { range: () => this.span ?? [0, 1] }, y: range ? { range } : {} },
      axes: [
        { ...axis, grid: { show: false }, size: 24, space: 80, values: times },
        { ...axis, grid, size: 54, space: 28, ...y },
      ],
      series: [{}, ...lines.map((line) => ({ width: 1.5, points: { show: false }, ...line }))],
      hooks: {
        drawClear: [(plot) => this.paint(plot, beneath)],
        draw: [readOut],
        setCursor: [readOut],
      },
    };
    this.plot = new uPlot(options, [[], ...lines.map(() => [])], holder);
    this.sizer = new ResizeObserver(() => this.plot.setSize({ width: holder.clientWidth, height }));
    this.sizer.observe(holder);
  }

  show(span, columns) {
    this.span = span;
    this.plot.setData(columns);
  }

  remove() {
    this.sizer.disconnect();
    this.plot.destroy();
    this.card.remove();
  }

  /** Gives `draw` a way to fill a box: between two times, and between two shares of the height. */
  paint(plot, draw) {
    if (!draw || !this.span) return;
    const { ctx, bbox } = plot, [first, last] = this.span;
    const x = (time) => Math.round(bbox.left + bbox.width * Math.min(1, Math.max(0, (time - first) / (last - first))));
    ctx.save();
    draw((start, end, top, bottom, fillStyle, globalAlpha) => {
      Object.assign(ctx, { fillStyle, globalAlpha });
      ctx.fillRect(x(start), bbox.top + top * bbox.height, x(end) - x(start), (bottom - top) * bbox.height);
    }, plot);
    ctx.restore();
  }
}

/** How long a pause between points must be to count as a gap. */
export function gapOf(times) {
  const pauses = times.slice(1).map((time, index) => time - times[index]).sort((a, b) => a - b);
  return Math.max(SHORTEST_GAP, GAP_FACTOR * (pauses[pauses.length >> 1] ?? 0));
}

/** The columns, with a null in each gap so that no line is drawn across it. */
export function broken(times, ...columns) {
  const gap = gapOf(times), result = [[], ...columns.map(() => [])];
  times.forEach((time, index) => {
    if (time - times[index - 1] > gap) result.forEach((column, at) => column.push(at ? null : time - gap));
    result.forEach((column, at) => column.push(at ? columns[at - 1][index] : time));
  });
  return result;
}
