"""The page at `/`: a table of devices, with those that alert first."""

from html import escape

import numpy as np

from streamer.daemon.fleet import Fleet
from streamer.tracking.state import ALERTS

MOST_ROWS = 500

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="3">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>streamer</title>
<style>body{{font-family:system-ui}}td,th{{padding:.2em 1em .2em 0;text-align:left}}</style>
<h1>streamer</h1>
<table><tr><th>Monitor<th>Device<th>Phase<th>Progress<th>Phase entropy<th>Alerts{rows}</table>
<p><a href="metrics">Metrics</a>"""


def render(fleet: Fleet) -> str:
    lines = []
    for monitor, watch in fleet.watches.items():
        tracker, rows = watch.roster.tracker, watch.roster.rows()
        rows = rows[np.argsort(~tracker.states.devices["firing"][rows].any(axis=1), kind="stable")][
            :MOST_ROWS
        ]
        for row, now in zip(rows, watch.roster.clocks(rows, fleet.attention.latest), strict=True):
            device = tracker.states.devices[row]
            alerts = [
                f"{ALERTS[a]}: {tracker.why(a, device, now)}"
                for a in np.flatnonzero(device["firing"]).tolist()
            ]
            progress = f"{device['progress']:.0%}" if device["in_cycle"] else "idle"
            phase, entropy = tracker.phase_name(device["phase"]) or "", f"{device['phase_entropy']:.2f} bits"
            cells = monitor, tracker.names[row], phase, progress, entropy, "; ".join(alerts)
            lines.append("<tr>" + "".join(f"<td>{escape(cell)}" for cell in cells))
    return PAGE.format(rows="".join(lines))
