"""Sequence files and model files."""

from jaxvlmc.io.dataset import Dataset
from jaxvlmc.io.model_file import load_model, save_model
from jaxvlmc.io.sequences import read_sequences

__all__ = ["Dataset", "load_model", "read_sequences", "save_model"]
