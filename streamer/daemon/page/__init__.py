"""The page at `/`, and the JSON behind it. docs/page.md describes both."""
