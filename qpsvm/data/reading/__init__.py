"""The readers of file formats. Each ends in `Examples`, of which `data.files` makes a table."""
