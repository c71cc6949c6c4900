import pytest

import groupinfo
from sample_graphs.make import FOLDER, SAMPLES


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_what_its_recipe_makes(name, tmp_path):
    # Weights may differ in their last bits from one numpy to the next, so the graphs are compared and not the files.
    (tmp_path / name).write_bytes(SAMPLES[name]())
    assert groupinfo.analyze(tmp_path / name).to_dict() == groupinfo.analyze(FOLDER / name).to_dict()


def test_every_format_has_a_sample():
    formats = {groupinfo.analyze(FOLDER / name).to_dict()["model"]["format"] for name in SAMPLES}
    assert formats == {"graphdef", "onnx", "tflite", "mindir", "ms"}
