"""The recent past, for the page's charts. It is in memory only, and its size is fixed."""
