"""A monitor's `power` section: energy by phase, and advice to sleep. See docs/reference/printers.md."""
