"""Answer keys: written, read, and checked from the data alone. See docs/keys.md."""
