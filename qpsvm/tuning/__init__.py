"""Cross-validation whose counts are proved."""
