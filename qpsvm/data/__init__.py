"""Arrays and files in, one validated dataset out."""
