"""Other libraries' draws and conventions. See docs/interop.md."""
