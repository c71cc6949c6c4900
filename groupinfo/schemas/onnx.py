"""ONNX's `ModelProto`."""

from groupinfo.schemas.hollow import LEFT_IN_FILE
from groupinfo.schemas.protobuf import message_classes

messages = message_classes(
    "groupinfo.onnx",
    {
        "Model": "1:ir_version:int64 2:producer_name:string 7:graph:Graph 8:opset_import:Opset* 25:functions:Function*",
        "Opset": "1:domain:string 2:version:int64",
        "Graph": """1:node:Node* 2:name:string 5:initializer:Tensor* 11:input:Value* 12:output:Value*
            13:value_info:Value* 15:sparse_initializer:SparseTensor*""",
        "Function": """1:name:string 4:input:string* 5:output:string* 6:attribute:string* 7:node:Node*
            9:opset_import:Opset* 10:domain:string 11:attribute_proto:Attribute* 12:value_info:Value*
            13:overload:string""",
        "Node": """1:input:string* 2:output:string* 3:name:string 4:op_type:string 5:attribute:Attribute*
            7:domain:string 8:overload:string""",
        "Attribute": """1:name:string 2:f:float? 3:i:int64? 4:s:bytes? 5:t:Tensor 6:g:Graph 7:floats:float*
            8:ints:int64* 9:strings:bytes* 14:tp:Type 20:type:int32 21:ref_attr_name:string
            22:sparse_tensor:SparseTensor""",
        "Tensor": f"""1:dims:int64* 2:data_type:int32 4:float_data:float* 5:int32_data:int32* 6:string_data:bytes*
            7:int64_data:int64* 8:name:string 9:raw_data:bytes? 10:double_data:double* 11:uint64_data:uint64*
            13:external_data:Entry* 14:data_location:int32 {LEFT_IN_FILE}""",
        "Entry": "1:key:string 2:value:string",
        "SparseTensor": "1:values:Tensor 2:indices:Tensor 3:dims:int64*",
        "Value": "1:name:string 2:type:Type",
        "Type": "1:tensor_type:TensorType 4:sequence_type:Container 5:map_type:Map 9:optional_type:Container",
        "TensorType": "1:elem_type:int32 2:shape:Shape",
        "Container": "1:elem_type:Type",
        "Map": "",
        "Shape": "1:dim:Dimension*",
        "Dimension": "1:dim_value:int64? 2:dim_param:string?",
    },
)

# fmt: off
DTYPES = dict(enumerate((
    "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64", "uint32",
    "uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2",
    "float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn",
    "float6_e3m2fn",
), start=1))
# fmt: on

DTYPE_CODES = {name: code for code, name in DTYPES.items()}

ATTRIBUTE_FIELDS = {
    1: "f", 2: "i", 3: "s", 4: "t", 5: "g", 6: "floats", 7: "ints", 8: "strings", 11: "sparse_tensor", 13: "tp",
}  # fmt: skip
"""The field that holds an attribute, by the attribute's type."""

BULKY_FIELDS = ("raw_data", "float_data", "double_data")
"""A tensor's fields that hold its elements as plain little-endian bytes."""

EXTERNAL = 1
"""The `data_location` of a tensor whose bytes are in another file."""
