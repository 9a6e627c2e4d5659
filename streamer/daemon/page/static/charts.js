// A device's charts: what each shows, and when it is worth its room.

import { broken, Chart, gapOf } from "./chart.js";
import { byId, dot, el, fill } from "./dom.js";
import { color, phaseColor } from "./theme.js";
import { duration, number, percent, secondsOf } from "./words.js";

const SHORTEST_SPAN = 120;
const DURATIONS = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800];
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

const stepped = uPlot.paths.stepped({ align: 1 });
const fromZero = (least) => (_, low, high) => [Math.min(0, low ?? 0), Math.max(least, 1.08 * (high ?? 0))];
const shorten = (name) => (name.length > 7 ? `${name.slice(0, 6)}…` : name);
const numberTicks = (_, ticks) => ticks.map(Math.abs(ticks.at(-1)) >= 1e5 ? COMPACT.format : number);
const durationTick = (tick) => (tick % 60 || !tick ? `${tick} s` : tick % 3600 ? `${tick / 60} min` : `${tick / 3600} h`);

function symbolScale(symbols) {
  const say = (code) => symbols[code] ?? "";
  const y = { incrs: [1, 2, 5, 10, 100, 1000], space: 16, values: (_, codes) => codes.map(say).map(shorten) };
  return { say, y, range: [-0.5, symbols.length - 0.5] };
}

let charts = [], layout, device;

export function clearCharts() {
  for (const chart of charts) chart.remove();
  charts = [];
  layout = null;
}

export function showCharts(latest, seconds) {
  device = latest;
  const now = secondsOf(device.now);
  const firsts = [device.bands[0]?.start_seconds, device.readings[0].time_seconds[0], now - SHORTEST_SPAN];
  const span = [Math.max(now - seconds, Math.min(...firsts.filter(Boolean))), now];
  const wanted = [...device.readings.map(readings), posterior(), timeLeft(), entropy(), pathEntropy()].filter(Boolean);
  const shape = JSON.stringify(wanted.map(({ title, lines, symbols }) => [title, lines, symbols]));
  if (shape !== layout) {
    const scrolled = scrollY;
    clearCharts();
    charts = wanted.map((options) => new Chart(byId("charts"), options));
    layout = shape;
    scrollTo(0, scrolled);
  }
  wanted.forEach(({ columns, key = [] }, index) => {
    charts[index].show(span, columns);
    fill(charts[index].key, key.map(([name, paint]) => el("span", dot(paint), name)));
  });
}

function readings({ name, symbols, time_seconds: times, values }, index) {
  const spells = () => device.alert_history.filter(({ fired_at }) => fired_at);
  const phases = new Map(device.bands.map((band) => [band.phase, phaseColor(band)]));
  // The last value holds until the device counts as silent.
  const held = device.alerts.includes("silent") || !times.length
    ? [times, values]
    : [[...times, Math.max(times.at(-1), secondsOf(device.now))], [...values, values.at(-1)]];
  return {
    title: device.readings.length > 1 ? `Readings: ${name}` : "Readings",
    height: index ? 130 : 190,
    symbols,
    lines: [{ label: name, stroke: color("text"), width: 1.25, paths: stepped }],
    columns: device.reports === "periodic" ? broken(...held) : held,
    key: index ? [] : [...phases, ...(spells().length ? [["alert", color("alarm")]] : [])],
    ...(symbols ? symbolScale(symbols) : { y: { values: numberTicks } }),
    beneath(box) {
      for (const band of device.bands) {
        box(band.start_seconds, band.end_seconds, 0, 1, phaseColor(band), band.idle ? 0.1 : 0.24);
      }
      for (const { fired_at, resolved_at } of spells()) {
        box(secondsOf(fired_at), secondsOf(resolved_at ?? device.now), 0, 0.03, color("alarm"), 1);
      }
    },
  };
}

/** The phases' probabilities, stacked to 100%. */
function posterior() {
  const { time_seconds: times, phases } = device.phase_probabilities;
  if (!times.length) return null;
  const known = new Map(device.posterior?.phases.map((phase) => [phase.phase, phase]));
  return {
    title: "Posterior",
    height: 110,
    // The lines are there for the read-out, which leaves out phases that have no chance.
    lines: Object.keys(phases).map((label) => ({ label, stroke: phaseColor(known.get(label)), paths: () => null })),
    columns: [times, ...Object.values(phases).map((shares) => shares.map((share) => (share < 0.005 ? null : share)))],
    say: percent,
    range: [0, 1],
    y: { splits: [0, 0.5, 1], values: (_, ticks) => ticks.map(percent) },
    beneath(box, { data: [starts, ...columns] }) {
      const gap = gapOf(starts), colors = Object.keys(phases).map((name) => known.get(name));
      starts.forEach((start, index) => {
        const next = starts[index + 1] ?? secondsOf(device.now), end = next - start > gap ? start + gap / 10 : next;
        let bottom = 1;
        columns.forEach((shares, at) => {
          if (!shares[index]) return;
          box(start, end, bottom - shares[index], bottom, phaseColor(colors[at]), colors[at]?.idle ? 0.3 : 0.8);
          bottom -= shares[index];
        });
      });
    },
  };
}

function timeLeft() {
  const { time_seconds: times, seconds, low_seconds: low, high_seconds: high } = device.remaining;
  if (seconds.every((value) => value === null)) return null;
  const accent = color("accent"), edge = { stroke: `${accent}66`, width: 0.5 };
  return {
    title: "Time left, with its 80% interval",
    height: 130,
    lines: [{ label: "from", ...edge }, { label: "median", stroke: accent, width: 2 }, { label: "to", ...edge }],
    bands: [{ series: [3, 1], fill: `${accent}2e` }],
    columns: broken(times, low, seconds, high),
    say: duration,
    range: fromZero(10),
    y: { incrs: DURATIONS, values: (_, ticks) => ticks.map(durationTick) },
  };
}

function entropy() {
  const { time_seconds: times, phase_bits: phase, state_bits: state } = device.entropy;
  const lines = [{ label: "phase", stroke: color("accent"), width: 2 }, { label: "state", stroke: color("muted"), width: 1 }];
  return bits("Entropy, in bits", 120, lines, broken(times, phase, state), device.limits.phase_entropy_bits);
}

function pathEntropy() {
  const { time_seconds: times, path_bits: path } = device.entropy;
  const lines = [{ label: "path", stroke: color("accent") }];
  return bits("Path entropy, in bits", 100, lines, broken(times, path), device.limits.path_entropy_bits);
}

function bits(title, height, lines, columns, limit) {
  if (!columns[0].length) return null;
  const limits = limit === null ? [] : [{ label: "limit", stroke: color("alarm"), width: 1, dash: [6, 6] }];
  return {
    title,
    height,
    lines: [...lines, ...limits],
    columns: [...columns, ...limits.map(() => columns[0].map(() => limit))],
    say: (value) => value.toFixed(2),
    range: fromZero(1),
  };
}
