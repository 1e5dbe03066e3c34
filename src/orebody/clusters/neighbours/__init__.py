"""Searches for near points in a tree of boxes, for single linkage and the density methods."""
