// The list of devices. The daemon searches and orders it, so the browser holds one page at any size.

import { badge, bar, byId, dot, el, fill, styled } from "./dom.js";
import { adjust, place, query } from "./place.js";
import { phaseColor } from "./theme.js";
import { count, duration, lastReading, percent, secondsOf } from "./words.js";

const PAGE = 50;
const LAST_OFFSET = 10000;
const SPANS = [900, 1800, 3600];
const TYPING_MS = 150;

const tiles = [...byId("states").children];
let rows = new Map(), typing;

export const route = ({ search, state, monitor, offset }) =>
  `api/v1/devices?${query({ search, state, monitor, offset, limit: PAGE })}`;

export function open({ search = "", state = "" }) {
  if (document.activeElement !== byId("search")) byId("search").value = search;
  for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.state === state);
}

export function show({ monitors, totals, matching, devices }, here) {
  const all = totals.alerting + totals.running + totals.idle, offset = Number(here.offset ?? 0);
  for (const tile of tiles) tile.lastChild.textContent = count(totals[tile.dataset.state] ?? all);
  tiles[1].classList.toggle("alarm", totals.alerting > 0);

  const choice = byId("monitor");
  fill(choice, new Option("All monitors", ""), monitors.map(({ name }) => new Option(name, name)));
  if (document.activeElement !== choice) choice.value = here.monitor ?? "";
  choice.hidden = monitors.length < 2 && !here.monitor;

  showRows(devices);
  byId("nothing").hidden = devices.length > 0;
  byId("nothing").textContent = all
    ? here.state === "alerting" && !totals.alerting ? "No alert is firing." : "No device matches."
    : `No device has reported yet. Listening on:\n${monitors.map(listening).join("\n")}`;

  if (offset && offset >= matching) adjust({ offset: 0 });
  byId("pages").hidden = matching <= PAGE;
  byId("shown").textContent = `${count(offset + 1)}–${count(offset + devices.length)} of ${count(matching)}`;
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + PAGE >= matching || offset + PAGE > LAST_OFFSET;
  return { title: totals.alerting ? `${count(totals.alerting)} alerting` : "", isAlerting: totals.alerting > 0 };
}

function listening({ topic, rejected }) {
  const reasons = Object.entries(rejected).map(([reason, times]) => `${count(times)} as ${reason}`);
  return reasons.length ? `${topic} (messages left out: ${reasons.join(", ")})` : topic;
}

/** A device keeps its link from one update to the next, so that focus stays and no click is lost. */
function showRows(devices) {
  const ages = devices.map(({ now, bands }) => (bands.length ? secondsOf(now) - bands[0].start_seconds : 0));
  const span = SPANS.find((seconds) => seconds >= Math.max(0, ...ages)) ?? SPANS.at(-1);
  byId("span").textContent = `Last ${duration(span)}`;
  const list = byId("devices"), before = rows;
  rows = new Map();
  devices.forEach((device, index) => {
    const href = `#${query({ monitor: device.monitor, device: device.device })}`;
    const row = before.get(href) ?? Object.assign(el("a.row"), { href });
    rows.set(href, row);
    row.classList.toggle("alerting", device.alerts.length > 0);
    fill(row, cells(device, span));
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
  while (list.children.length > devices.length) list.lastChild.remove();
}

function cells(device, span) {
  const left = device.remaining_seconds === null ? "" : ` · ${duration(device.remaining_seconds)} left`;
  return [
    el("span", el("b", el("bdi", device.device)), el("small", device.monitor)),
    device.phase === null
      ? el("span.muted", "no phase yet")
      : el("span", dot(phaseColor(device.bands.at(-1))), device.phase, device.programme && el("small", device.programme)),
    device.cycle === null
      ? el("span.progress", el("small", device.learning ?? (device.phase === null ? "" : "idle")))
      : el("span.progress", el("small", percent(device.progress) + left), bar(device.progress)),
    strip(device, span),
    el("span.heard", lastReading(device)),
    ...device.alerts.map((alert) => el("span.why", badge(alert), device.why[alert])),
  ];
}

function strip({ bands, now }, span) {
  const share = (seconds) => `${(100 * seconds) / span}%`, since = secondsOf(now) - span;
  const piece = (band) => {
    const [left, width] = [band.start_seconds - since, band.end_seconds - band.start_seconds].map(share);
    return styled(el(band.idle ? "i.idle" : "i"), { left, width, background: phaseColor(band) }, band.phase);
  };
  return el("span.strip", bands.map(piece));
}

const turnPage = (by) => {
  adjust({ offset: Math.max(0, Number(place().offset ?? 0) + by) });
  scrollTo(0, 0);
};
byId("previous").addEventListener("click", () => turnPage(-PAGE));
byId("next").addEventListener("click", () => turnPage(PAGE));
byId("monitor").addEventListener("change", ({ target }) => adjust({ monitor: target.value, offset: 0 }));
for (const tile of tiles) tile.addEventListener("click", () => adjust({ state: tile.dataset.state, offset: 0 }));
byId("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => byId("fleet").hidden || adjust({ search: target.value, offset: 0 }), TYPING_MS);
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search") && !byId("fleet").hidden) {
    event.preventDefault();
    byId("search").focus();
  }
});
