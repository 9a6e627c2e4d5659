// Asks the daemon for the current view every two seconds, and says so when that fails.

import * as device from "./device.js";
import { byId } from "./dom.js";
import * as fleet from "./fleet.js";
import { place } from "./place.js";
import { startTheme } from "./theme.js";
import { clock, duration } from "./words.js";

const EVERY_MS = 2000;
const HIDDEN_EVERY_MS = 20000; // enough to keep the tab's title true
const PATIENCE_MS = 10000;
const NOTABLE_BACKLOG = 10;

let timer, latest = 0, answeredAt, shown;

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest, here = place(), view = here.device ? device : fleet;
  try {
    // Not relative to the document, whose address may hold a password, which fetch refuses.
    const url = new URL(view.route(here), location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const body = await response.json().catch(() => ({ error: `HTTP status ${response.status}` }));
    if (turn !== latest) return;
    if (body.error) {
      report("not live", `streamer answered: ${body.error}.`);
    } else {
      answeredAt = Date.now() / 1000;
      if (body.not_ready) report("not ready", `No readings can arrive: ${body.not_ready}.`);
      else if (body.backlog_seconds < NOTABLE_BACKLOG) report("live");
      else report("behind", `streamer has been catching up with the broker for ${duration(body.backlog_seconds)}.`);
      announce(view.show(body, here));
    }
  } catch (error) {
    if (turn !== latest) return;
    console.warn(error);
    const age = answeredAt ? ` What you see is from ${clock(answeredAt, true)}.` : "";
    report("offline", `streamer does not answer.${age} Trying again.`);
  }
  timer = setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
}

function report(state, trouble) {
  // Screen readers speak these at every write.
  if (byId("pulse").textContent !== state) byId("pulse").textContent = state;
  if (byId("notice").textContent !== (trouble ?? "")) byId("notice").textContent = trouble ?? "";
  byId("pulse").classList.toggle("live", !trouble);
  byId("notice").hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
  if (trouble) document.title = `${state} · streamer`;
}

function announce({ title, isAlerting }) {
  if (byId("notice").hidden) document.title = title ? `${title} · streamer` : "streamer";
  const icon = `static/icon${isAlerting ? "-alert" : ""}.svg`;
  if (byId("icon").getAttribute("href") !== icon) byId("icon").setAttribute("href", icon);
}

function navigate() {
  const here = place(), subject = here.device ? JSON.stringify([here.monitor, here.device]) : "";
  byId("fleet").hidden = Boolean(subject);
  byId("device").hidden = !subject;
  if (subject !== shown) {
    scrollTo(0, 0);
    if (subject) device.open(here);
  }
  if (!subject) {
    byId("back").href = location.hash || "#";
    fleet.open(here);
  }
  shown = subject;
  refresh();
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
startTheme(byId("theme"), device.redraw);
navigate();
