"""What is learned, as flat arrays: a tree or a rule list, and the way of a row through it."""
