"""Sequence files and model files."""

from jaxvlmc.data.dataset import Dataset
from jaxvlmc.io.model_file import load_model, save_model
from jaxvlmc.io.sequences import read_sequences
from jaxvlmc.io.writing import write_sequences

__all__ = ["Dataset", "load_model", "read_sequences", "save_model", "write_sequences"]
