"""The dashboard's parts. See docs/dashboard.md."""
