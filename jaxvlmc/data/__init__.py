"""Labelled data: alphabets and data sets."""
