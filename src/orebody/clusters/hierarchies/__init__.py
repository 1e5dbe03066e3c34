"""Trees of clusters, merged from the bottom up or split from the top down."""
