"""Clusters as dense regions: DBSCAN and HDBSCAN."""
