"""One file for each way to find frequent itemsets, with Apriori's counting and ECLAT's bitsets.

Each is a function of the ranked items, the goal and a pool, and returns a trace of the same sets.
"""
