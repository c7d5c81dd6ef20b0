import pytest

import jaxvlmc as jv


@pytest.fixture
def load(tmp_path):
    """Save text or bytes under a name, and read the file."""

    def load(content, name="data.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return jv.io.read_sequences(tmp_path / name, **options)

    return load


@pytest.fixture
def read(load):
    """The records of such a file, with / between labels that need it and . for each gap."""

    def read(*args, **options):
        dataset = load(*args, **options)
        joint = "/" if dataset.alphabet.separator else ""
        decoded = map(dataset.alphabet.decode, dataset.records)
        return [joint.join(label or "." for label in record) for record in decoded]

    return read
