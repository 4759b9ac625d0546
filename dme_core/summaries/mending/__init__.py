"""What to add to a summary, and what adding it changes. See docs/mending.md."""
