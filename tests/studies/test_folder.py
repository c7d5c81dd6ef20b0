import json
import os
import shutil

import jax
import pandas as pd
import pytest

import jaxvlmc as jv
from jaxvlmc.studies import folder, settings
from jaxvlmc.studies import study as engine
from jaxvlmc.studies.folder import load_study
from tests.examples import COMB3, DATA
from tests.studies.saved import assert_same, run


@pytest.fixture
def spans_run(monkeypatch):
    """Records the `spans` computed, and interrupts the study when there are `limit` of them."""
    spans, run_chunks = [], engine.run_chunks

    def watched(*arguments, **options):
        for span, columns in run_chunks(*arguments, **options):
            if len(spans) == watched.limit:
                raise KeyboardInterrupt
            spans.append(span)
            yield span, columns

    watched.limit, watched.spans = None, spans
    monkeypatch.setattr(engine, "run_chunks", watched)
    return watched


def test_a_folder_reopens_and_exports(tmp_path):
    result = run(tmp_path)
    assert_same(result, run())
    assert_same(load_study(tmp_path), result)
    assert json.loads((tmp_path / "results.json").read_text()) == result.document()
    table = pd.read_csv(tmp_path / "results.csv")
    assert table.num_recovered.tolist() == result.to_frame().num_recovered.tolist()
    assert not table.method[0].startswith("=")
    assert json.loads(table.source_settings.iloc[-1])["noise"]["eps"] == 0.1
    assert set(table.jax) == {jax.__version__}


def test_ctrl_c_loses_no_finished_chunk(tmp_path, spans_run):
    spans_run.limit = 2
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path)
    finished = sum(map(len, spans_run.spans))
    partial = load_study(tmp_path)
    assert partial.cells[0].replicates == finished
    assert f"Unfinished: {finished} of 48" in str(partial)
    with pytest.raises(ValueError, match="unfinished"):
        _ = partial.recovered

    spans_run.limit = None
    resumed = run(tmp_path)
    assert sum(map(len, spans_run.spans)) == 48
    assert_same(resumed, run())


def test_a_full_disk_keeps_what_was_saved(tmp_path, monkeypatch):
    written, fsync = [], os.fsync

    def fills_up(descriptor):
        written.append(fsync(descriptor))
        if len(written) > 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder, "_SAVE_SECONDS", 0)
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fills_up)
        with pytest.raises(OSError, match="No space"):
            run(tmp_path)
    assert len(list((tmp_path / "chunks").iterdir())) == 2
    assert_same(run(tmp_path), run())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"length": [900]}, r"lengths was \[900, 300\] and is now \[900\]"),
        ({"replicates": 25}, "replicates was 24 and is now 25"),
        ({"key": jax.random.key(3)}, r"key was \[0, 2\] and is now \[0, 3\]"),
        ({"estimator": [jv.BIC(), jv.Threshold(0.2)]}, r"estimators\[1\].delta was 0.1"),
        ({"source": [jv.Contaminated(COMB3, jv.Flip(0.05))] * 2}, r"sources\[1\].noise.eps was"),
    ],
)
def test_other_settings_are_refused_by_name(tmp_path, changes, message):
    run(tmp_path)
    with pytest.raises(ValueError, match=message):
        run(tmp_path, **changes)


def test_a_later_sampler_opens_a_folder_but_does_not_add_to_it(tmp_path, monkeypatch):
    result = run(tmp_path)
    monkeypatch.setattr(settings, "SAMPLER_VERSION", 99)
    assert_same(load_study(tmp_path), result)
    with pytest.raises(ValueError, match=r"sampler was \d+ and is now 99"):
        run(tmp_path)


def test_a_folder_in_format_1_opens_whole():
    stored = json.loads((DATA / "study_format_1" / "results.json").read_text())
    assert load_study(DATA / "study_format_1").document() == stored


def test_foreign_and_damaged_folders(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        run(tmp_path)
    with pytest.raises(ValueError, match="not a study folder"):
        load_study(tmp_path)
    copy = shutil.copytree(DATA / "study_format_1", tmp_path / "copy")
    chunk = next((copy / "chunks").iterdir())
    chunk.write_bytes(chunk.read_bytes()[:50])
    with pytest.raises(ValueError, match=f"{chunk.name} is damaged"):
        load_study(copy)
