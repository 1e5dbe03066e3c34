"""Clusters around centres: k-means and k-medoids."""
