"""Folders that a release wrote open whole, and damaged ones get a message."""

import copy
import itertools
import json
import shutil

import numpy as np
import pytest

import jaxvlmc as jv
from jaxvlmc.studies import study as engine
from jaxvlmc.studies.settings import first_difference
from tests.examples import DATA
from tests.studies.saved import assert_same, run

RELEASE = DATA / "release_0.1.0"
NUMPYS = ["numpy_2.1", "numpy_2.4"]


@pytest.fixture
def unfinished(tmp_path):
    return shutil.copytree(RELEASE / "unfinished_numpy_2.4", tmp_path / "study")


@pytest.fixture
def resumable(tmp_path):
    run(tmp_path)
    for chunk in tmp_path.glob("chunks/1_*"):
        chunk.unlink()
    return tmp_path


def rewrite(chunk, change):
    with np.load(chunk) as stored:
        columns = dict(stored)
    np.savez(chunk, **change(columns))


@pytest.mark.parametrize("numpy", NUMPYS)
def test_a_finished_folder_opens_whole(numpy):
    folder = RELEASE / f"finished_{numpy}"
    result = jv.load_study(folder)
    assert result.document() == json.loads((folder / "results.json").read_text())
    stored = json.loads((RELEASE / f"finished_{numpy}.replicates.json").read_text())
    for cell, replicates in zip(result.cells, stored, strict=True):
        assert {k: v.tolist() for k, v in cell.stats.items()} == replicates["stats"]
        words = [w for depth in range(cell.max_depth) for w in np.ndindex((2,) * depth)]
        for i, mask in enumerate(replicates["masks"]):
            flags = np.unpackbits(np.array(mask, np.uint8))
            assert cell.tree(i).inner == set(itertools.compress(words, flags))
    assert "eps_error" in result["aware"].cells[0].stats


@pytest.mark.parametrize("numpy", NUMPYS)
def test_an_unfinished_folder_opens_but_another_sampler_adds_nothing(numpy, tmp_path):
    folder = shutil.copytree(RELEASE / f"unfinished_{numpy}", tmp_path / "study")
    with pytest.raises(ValueError, match="sampler was 1 and is now"):
        run(folder)
    assert "Unfinished: 32 of 48" in str(jv.load_study(folder))


def test_an_unfinished_folder_draws_only_what_it_lacks(resumable, monkeypatch):
    whole, drawn, run_chunks = run(), [], engine.run_chunks

    def watched(trial, spans, *arguments, **options):
        drawn.extend(number for span in spans for number in span)
        return run_chunks(trial, spans, *arguments, **options)

    monkeypatch.setattr(engine, "run_chunks", watched)
    assert_same(run(resumable), whole)
    assert drawn == list(range(24))
    assert_same(jv.load_study(resumable), whole)


def test_only_a_source_may_gain_a_field():
    old = {"type": "Mine", "rate": 0.5}
    new = old | {"added": 1}
    assert first_difference({"sources": [old]}, {"sources": [new]}) is None
    assert "added was 1" in first_difference({"sources": [new]}, {"sources": [old]})
    assert "added was None" in first_difference({"estimators": [old]}, {"estimators": [new]})


def test_a_folder_with_other_stats_opens_but_does_not_resume(resumable):
    for chunk in resumable.glob("chunks/*"):
        rewrite(chunk, lambda old: old | {"0/stats/gain": np.ones(old["0/tree"].shape[:2])})
    before = sorted(resumable.rglob("*"))
    with pytest.raises(ValueError, match=r"cannot be resumed.*stats\['gain'\].*still opens"):
        run(resumable)
    assert sorted(resumable.rglob("*")) == before
    assert jv.load_study(resumable).cells[0].stats["gain"].tolist() == [1] * 24


@pytest.mark.parametrize("kept", [False, True], ids=["missing", "other type"])
@pytest.mark.parametrize("chunk", ["0_0_2.npz", "0_2_3.npz"])
def test_stats_that_differ_between_chunks_are_left_out_and_never_filled_in(tmp_path, chunk, kept):
    folder = shutil.copytree(RELEASE / "finished_numpy_2.4", tmp_path / "study")
    whole = jv.load_study(folder)["aware"].cells[0]

    def change(columns):
        eps = columns.pop("1/stats/eps")
        return columns | ({"1/stats/eps": eps.astype(np.int8)} if kept else {})

    rewrite(folder / "chunks" / chunk, change)
    result = jv.load_study(folder)
    assert "differ in them: stats['eps']." in str(result)
    assert result["aware"].cells[0].stats.keys() == whole.stats.keys() - {"eps"}
    np.testing.assert_array_equal(result["aware"].cells[0].trees, whole.trees)


@pytest.mark.parametrize(
    "change",
    [
        lambda old: {},
        lambda old: {"0/mask": old["0/mask"]},
        lambda old: {name: values[:1] for name, values in old.items()},
        lambda old: {name: values[:, :1] for name, values in old.items()},
        lambda old: {name: values[:, :, :1] for name, values in old.items()},
        lambda old: {name: values.astype(float) for name, values in old.items()},
        lambda old: old | {"0/stats/status": np.array(0)},
        lambda old: old | {"0/stats/status": np.full((4, 2), None)},
    ],
)
def test_a_chunk_with_wrong_arrays_is_named(unfinished, change):
    rewrite(unfinished / "chunks" / "0_0_4.npz", change)
    with pytest.raises(ValueError, match=r"0_0_4.npz is damaged.*Delete it"):
        jv.load_study(unfinished)


@pytest.mark.parametrize("change", [lambda trees: trees >> 1, lambda trees: trees[:, :, :0]])
def test_a_chunk_whose_flags_are_no_tree_is_named(resumable, change):
    rewrite(next(resumable.glob("chunks/*")), lambda old: old | {"0/tree": change(old["0/tree"])})
    for use in (jv.load_study, run):
        with pytest.raises(ValueError, match=r"npz is damaged.*Delete it"):
            use(resumable)


@pytest.mark.parametrize("name", ["1_8_4.npz", "1_22_26.npz", "1_8_11.npz"])
def test_a_chunk_with_a_wrong_name_is_named(unfinished, name):
    shutil.copy(unfinished / "chunks" / "0_0_4.npz", unfinished / "chunks" / name)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        jv.load_study(unfinished)


def test_a_file_managers_copy_is_ignored(unfinished):
    before = jv.load_study(unfinished)
    shutil.copy(unfinished / "chunks" / "0_0_4.npz", unfinished / "chunks" / "0_0_4 (1).npz")
    assert_same(jv.load_study(unfinished), before)


def test_a_changed_byte_in_a_chunk_is_refused_or_harmless(unfinished):
    chunk = unfinished / "chunks" / "0_0_4.npz"
    content, whole, refused = chunk.read_bytes(), jv.load_study(unfinished), 0
    for at in range(0, len(content), 3):
        chunk.write_bytes(content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :])
        try:
            assert_same(jv.load_study(unfinished), whole)
        except ValueError as error:
            assert "0_0_4.npz is damaged" in str(error)
            refused += 1
    assert refused > len(content) / 6


def damage(document):
    """The document with each entry in turn, down to a list's first item, removed or replaced."""
    for name in document if isinstance(document, dict) else range(min(1, len(document))):
        without = copy.copy(document)
        del without[name]
        yield without
        deeper = isinstance(document[name], dict | list) and name not in ("sources", "estimators")
        for value in [None, "x", -1, 10**400, [], *(damage(document[name]) if deeper else [])]:
            changed = copy.copy(document)
            changed[name] = value
            yield changed


def test_a_damaged_manifest_is_refused_or_opens(unfinished):
    path, refused = unfinished / "study.json", 0
    for document in damage(json.loads(path.read_text())):
        path.write_text(json.dumps(document))
        try:
            result = jv.load_study(unfinished)
        except ValueError as error:
            assert "study.json" in str(error)
            refused += 1
        else:
            assert "Unfinished: 32 of" in str(result)
    assert refused > 150


def test_a_manifest_without_probes_opens_but_does_not_resume(resumable):
    path = resumable / "study.json"
    manifest = json.loads(path.read_text())
    del manifest["probes"]
    path.write_text(json.dumps(manifest))
    assert jv.load_study(resumable).cells[0].replicates == 24
    with pytest.raises(ValueError, match='is damaged: "probes" is missing'):
        run(resumable)
