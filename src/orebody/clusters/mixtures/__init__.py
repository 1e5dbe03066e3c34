"""Clusters fitted by EM: what all mixtures share, and the mixture for tables."""
