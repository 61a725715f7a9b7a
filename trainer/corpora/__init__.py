"""Files, folders and downloads, read into items."""
