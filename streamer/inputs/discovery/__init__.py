"""`streamer init`: from what a broker carries to a first config. See docs/reference/messages.md."""
