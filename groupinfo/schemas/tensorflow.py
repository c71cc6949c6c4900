"""TensorFlow's GraphDef, and the two messages that wrap it."""

from groupinfo.schemas.hollow import LEFT_IN_FILE
from groupinfo.schemas.protobuf import message_classes

# fmt: off
_TYPES = (
    ("INVALID", None), ("FLOAT", "float32"), ("DOUBLE", "float64"), ("INT32", "int32"), ("UINT8", "uint8"),
    ("INT16", "int16"), ("INT8", "int8"), ("STRING", "string"), ("COMPLEX64", "complex64"), ("INT64", "int64"),
    ("BOOL", "bool"), ("QINT8", "int8"), ("QUINT8", "uint8"), ("QINT32", "int32"), ("BFLOAT16", "bfloat16"),
    ("QINT16", "int16"), ("QUINT16", "uint16"), ("UINT16", "uint16"), ("COMPLEX128", "complex128"),
    ("HALF", "float16"), ("RESOURCE", "resource"), ("VARIANT", "variant"), ("UINT32", "uint32"), ("UINT64", "uint64"),
    ("FLOAT8_E5M2", "float8_e5m2"), ("FLOAT8_E4M3FN", "float8_e4m3fn"), ("FLOAT8_E4M3FNUZ", "float8_e4m3fnuz"),
    ("FLOAT8_E4M3B11FNUZ", "float8_e4m3b11fnuz"), ("FLOAT8_E5M2FNUZ", "float8_e5m2fnuz"), ("INT4", "int4"),
    ("UINT4", "uint4"), ("INT2", "int2"), ("UINT2", "uint2"), ("FLOAT4_E2M1FN", "float4_e2m1fn"),
)
# fmt: on
_SPELLINGS = ((0, ""), (100, "_REF"))

DTYPES = {number + base: dtype for base, _ in _SPELLINGS for number, (_, dtype) in enumerate(_TYPES) if dtype}
"""Our name for each `DataType`. A reference to a type, and a quantised type, are stored like the plain one."""

_DATA_TYPE = {
    f"DT_{label}{suffix}": number + base for base, suffix in _SPELLINGS for number, (label, _) in enumerate(_TYPES)
}

_MESSAGES = {
    "SavedModel": "1:saved_model_schema_version:int64 2:meta_graphs:MetaGraphDef*",
    "MetaGraphDef": "1:meta_info_def:MetaInfoDef 2:graph_def:GraphDef 5:signature_def:{SignatureDef}",
    "MetaInfoDef": "4:tags:string*",
    "SignatureDef": "1:inputs:{TensorInfo} 2:outputs:{TensorInfo}",
    "TensorInfo": "1:name:string 2:dtype:DataType 3:tensor_shape:Shape 4:coo_sparse:Sparse 5:composite_tensor:Parts",
    "Sparse": "1:values_tensor_name:string 2:indices_tensor_name:string 3:dense_shape_tensor_name:string",
    "Parts": "2:components:TensorInfo*",
    "GraphDef": "1:node:NodeDef* 2:library:Library 4:versions:VersionDef",
    "VersionDef": "1:producer:int32",
    "Library": "1:function:FunctionDef*",
    "FunctionDef": "1:signature:OpDef 3:node_def:NodeDef* 4:ret:{string}",
    "OpDef": "1:name:string 2:input_arg:ArgDef* 3:output_arg:ArgDef*",
    "ArgDef": "1:name:string 3:type:DataType",
    "NodeDef": "1:name:string 2:op:string 3:input:string* 5:attr:{AttrValue}",
    "AttrValue": "1:list:ListValue 2:s:bytes? 3:i:int64? 4:f:float? 5:b:bool? 6:type:DataType? 7:shape:Shape "
    "8:tensor:TensorProto 10:func:NameAttrList",
    "ListValue": "2:s:bytes* 3:i:int64* 4:f:float* 5:b:bool* 6:type:DataType* 7:shape:Shape* 9:func:NameAttrList*",
    "NameAttrList": "1:name:string",
    "Shape": "2:dim:Dim* 3:unknown_rank:bool",
    "Dim": "1:size:int64",
    "TensorProto": "1:dtype:DataType 2:tensor_shape:Shape 4:tensor_content:bytes 5:float_val:float* "
    "6:double_val:double* 7:int_val:int32* 8:string_val:bytes* 9:scomplex_val:float* 10:int64_val:int64* "
    "11:bool_val:bool* 12:dcomplex_val:double* 13:half_val:int32* 16:uint32_val:uint32* 17:uint64_val:uint64* "
    + LEFT_IN_FILE,
    # Text names its fields, so one message can take any of the three kinds of file.
    "AnyText": "1:node:NodeDef* 2:library:Library 3:versions:VersionDef 4:graph_def:GraphDef "
    "5:signature_def:{SignatureDef} 6:meta_graphs:MetaGraphDef*",
}

messages = message_classes("groupinfo_tensorflow", _MESSAGES, {"DataType": _DATA_TYPE})
