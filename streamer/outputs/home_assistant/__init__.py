"""Home Assistant's MQTT discovery. docs/reference/home-assistant.md describes what it shows."""
