"""MindIR: MindSpore's graphs in A-normal form, as a protobuf message."""

from enum import IntEnum

from groupinfo.schemas.hollow import LEFT_IN_FILE
from groupinfo.schemas.protobuf import message_classes

_TENSOR = """1:dims:int64* 2:data_type:int32 7:name:string 12:external_data:External 13:ref_key:string
    16:compression_type:int32 17:quant_params:Quantization*"""

messages = message_classes(
    "mind_ir",
    {
        "Model": """1:ir_version:string 2:producer_name:string 5:model_version:string 7:graph:Graph 8:functions:Graph*
            10:little_endian:bool? 12:primitives:Primitive* 13:mind_ir_version:int64""",
        "Graph": "1:node:Node* 2:name:string 3:parameter:Weight* 5:input:Value* 6:output:Value*",
        "Node": """1:input:string* 2:output:string* 3:name:string 4:op_type:string 5:attribute:Attribute*
            7:domain:string 8:node_attr:Attribute* 9:primal_attr:Attribute*""",
        "Primitive": "1:name:string 2:op_type:string 3:attribute:Attribute*",
        "Value": "1:name:string 2:tensor:Tensor* 4:denotation:string 5:attr_info:Attribute",
        "Tensor": f"{_TENSOR} 9:raw_data:bytes?",
        # The same message in the file. Its data has another name here, so that it alone can be left unparsed.
        "Weight": f"{_TENSOR} 9:weight_data:bytes {LEFT_IN_FILE}",
        "External": "1:location:string 2:offset:int64 3:length:int64",
        "Quantization": "1:quant_algo_name:string 2:attribute:Attribute*",
        "Attribute": """1:name:string 2:f:float? 3:i:int64? 4:d:double? 5:s:bytes? 6:t:Tensor 8:floats:float*
            9:doubles:double* 10:ints:int64* 11:strings:bytes* 12:tensors:Tensor* 15:ref_attr_name:string
            16:type:int32 17:values:Attribute* 18:seq_info:Sequence""",
        "Sequence": "1:is_dyn_len:bool",
    },
)

# fmt: off
DTYPES = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 8: "string", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 14: "complex64", 15: "complex128", 16: "bfloat16",
    17: "float64", 18: "int4",
}
"""`Tensor.data_type`. Up to 16, these are also the values of `Attribute.type` for a scalar."""
# fmt: on


class AttributeType(IntEnum):
    BOOL = 9
    TENSORS = 19
    TUPLE = 20
    LIST = 21
    U_MONAD = 23
    IO_MONAD = 24
    NONE = 25
    SCALAR = 39
