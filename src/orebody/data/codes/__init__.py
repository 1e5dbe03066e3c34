"""From items and keys, in any layout, to integer codes."""
