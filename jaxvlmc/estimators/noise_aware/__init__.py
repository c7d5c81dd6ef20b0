"""Choosing the tree of the hidden chain from the counts of the observed one."""
