"""Estimators of a context tree from counts: one fold, and a file per criterion."""
