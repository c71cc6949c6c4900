import pytest
from google.protobuf import text_format

from groupinfo.schemas.protobuf_text import TextError, parse_text
from groupinfo.schemas.tensorflow import messages


@pytest.mark.parametrize(
    "text",
    [
        "",
        "dtype: DT_HALF, tensor_shape: < dim { size: -1 }; dim: { size: 0x10 } >",
        "dtype: 3 tensor_shape { dim: [{ size: 1 }, < size: 017 >] unknown_rank: t }",
        "float_val: [1, -2.5e-3, .5f, inf, -inf, 1e39] float_val: [] double_val: -Infinity",
        "int64_val: -9223372036854775808 uint64_val: 18446744073709551615 int_val: -1 bool_val: [True, f, 1]",
        r"""tensor_content: "\000\377\x7\xfF\n\\u\"" 'it\'s' # not "this"
        "#{}" string_val: ["", "é\u00e9\U0001F600"]""",
        "# only a comment",
        "dtype # here\r\n : # and here\r\n DT_BOOL\r\n",
    ],
)
def test_it_reads_what_protobuf_reads(text):
    assert parse_text(messages.TensorProto, text.encode()) == text_format.Parse(text, messages.TensorProto())


def test_what_the_schema_lacks_is_skipped():
    text = b"""later: 3 later { dtype: DT_BOOL deep < a: [1, 2] b: [{ c: "}" }] > } [some.extension] { x: -inf }
    any { [type.example/Name] { int_val: 5 } } dtype: DT_NOT_YET int_val: 7"""
    assert parse_text(messages.TensorProto, text) == messages.TensorProto(int_val=[7])


@pytest.mark.parametrize(
    "text, problem",
    [
        ("tensor_shape { dim {", "ends before"),
        ("int_val: [1,", "ends before"),
        ("int_val:", "ends before"),
        ("int_val: 1\n}", "line 2"),
        ("tensor_shape { >", "line 1"),
        ('\n\ntensor_content: "open', "line 3"),
        ("int_val: one", "int_val: one"),
        ("int_val { }", "int_val"),
        ("tensor_shape: 3", "tensor_shape"),
        ("tensor_content: 3", "tensor_content"),
        ("just some words", "just some words"),
        ("a {" * 10_000, "line 1"),
    ],
)
def test_a_fault_is_located(text, problem):
    with pytest.raises(TextError, match=problem):
        parse_text(messages.TensorProto, text.encode())
