"""`streamer import`: an export gives devices their past cycles and a model. See docs/operating/history.md."""
