"""Comparisons: a test of two samples, and distances among many models."""
