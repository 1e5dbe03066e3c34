"""Clusters of sequences, as a mixture of Markov chains."""
