"""Real files that are no runnable graph with inputs. Each gives a useful part, or one clear message."""

import pytest

from groupinfo.errors import ModelError
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from groupinfo.study import Study
from tests.runtimes import corpus


@pytest.fixture
def study(tmp_path):
    def of(name, **bindings):
        path = corpus.unpack(f"graphdef/public/odd/{name}", tmp_path)
        return Study.of(infer(read(path), Bindings(**bindings)), PlanOptions())

    return of


def test_a_vendor_operator_hides_only_what_follows_from_it(study):
    partial = study("ovtf_unknown_op.pbtxt")
    tensors = partial.model.main.tensors
    assert not partial.plan.complete
    assert tensors["Placeholder:0"].nbytes == 2 * 3 * 4
    assert "_nGraphEncapsulate has no size rule; give --shape ovtf_cluster_0:0=" in tensors["add_1:0"].note
    assert study("ovtf_unknown_op.pbtxt", shapes={f"ovtf_cluster_0:{port}": (2, 3) for port in (0, 1)}).plan.complete


def test_a_graph_fed_by_queues_is_sized_from_what_they_hold(study):
    tensors = study("bigdl_queue_fed_lenet.pbtxt").model.main.tensors
    assert tensors["LeNet/conv1/Relu:0"].shape == (32, 28, 28, 32)
    assert tensors["LeNet/fc4/BiasAdd:0"].shape == (32, 10)
    assert study("bigdl_queue_fed_lenet.pbtxt", outputs=["LeNet/fc4/BiasAdd"]).plan.complete


def test_a_graph_of_constants_needs_no_arena(study):
    constants = study("migraphx_no_inputs.pb")
    assert constants.plan.arena_bytes == 0
    assert constants.model.main.tensors["onehot1:0"].shape == (5, 2)


@pytest.mark.parametrize(
    "name, cause",
    [
        ("opencv_face_ssd_config.pbtxt", "reads data_bn/gamma, which nothing in the file produces.*OpenCV"),
        ("mindinsight_not_a_graphdef.pb", "this is no TensorFlow"),
    ],
)
def test_the_rest_are_refused_by_name_and_cause(study, name, cause):
    with pytest.raises(ModelError, match=f"{name}: .*{cause}"):
        study(name)
