"""From a file or a database to a frame: formats, headers, and the rows that are not data."""
