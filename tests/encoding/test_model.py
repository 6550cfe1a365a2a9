import json
import pickle
import shutil

import numpy as np
import pytest

from fashion_index.encoding.model import STARTER, Model
from fashion_index.errors import ModelError


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def test_the_starter_is_small_and_names_no_machine():
    files = [path.read_bytes() for path in STARTER.iterdir()]
    assert sum(map(len, files)) <= 12_000_000
    assert not any(trace in data for data in files for trace in (b"site-packages", b"/tmp/", b"/home/", b'.py"'))


@pytest.mark.parametrize("name", ["encoder.onnx", "memory.npz", "manifest.json"])
def test_a_damaged_model_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match="is damaged"):
        Model.open(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        Model.open(copy)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="is not a model"):
        Model.open(tmp_path)


def test_tags_do_not_depend_on_the_batch_or_the_process():
    model = Model.open()
    blocks = np.random.default_rng(0).integers(0, 256, (70, 5, 4, 3), np.uint8)
    encoded = model.encoder().encode(blocks.repeat(32, 1).repeat(32, 2))
    roles = [None, "top", "bottom", "other", None] * 14
    whole, part = model.tag(encoded, roles), pickle.loads(pickle.dumps(model)).tag(encoded[66:69], roles[66:69])
    for name, values in part.arrays().items():
        np.testing.assert_allclose(values, whole.arrays()[name][66:69], atol=1e-4, err_msg=name)
    assert part.role.tolist() == [0, 1, 2]
    assert len(model.tag(encoded[:0], [])) == 0
