"""From the text in cells to numbers, dates, flags and categories."""
