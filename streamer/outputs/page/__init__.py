"""The page at `/`, and the JSON behind it. See docs/operating/page.md and docs/reference/api.md."""
