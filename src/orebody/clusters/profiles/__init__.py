"""What the members of each cluster are like."""
