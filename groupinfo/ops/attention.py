"""Fused transformer layers. Only their sizes are known, and a cache that they return counts as a tensor of its own."""

import math

from groupinfo.graph import AtMost, Shape, Tensor
from groupinfo.graph.dims import at_most, larger
from groupinfo.ops.node import Node, require, shape_of
from groupinfo.ops.registry import Result, operator


def _by_head(node: Node, index: int, heads: str) -> Shape:
    """An operand as [batch, heads, length, head size], whichever way it is laid out."""
    shape = node.shape(index)
    require(3 <= len(shape) <= 5, f"operand {index + 1} needs 3 to 5 dimensions")
    if len(shape) == 3:
        return shape[0], node.attr(heads), shape[1], shape[2] // node.attr(heads)
    return shape if len(shape) == 4 else (shape[0], shape[2], shape[1], shape[4])


def _query_key_value(node: Node) -> tuple[Shape, Shape, Shape]:
    query = _by_head(node, 0, "heads")
    key = _by_head(node, 1, "kv_heads") if node.has(1) else query
    return query, key, _by_head(node, 2, "kv_heads") if node.has(2) else key


def _cached_length(node: Node) -> int:
    new = _query_key_value(node)[1][2]
    if not node.given("past_key"):
        return new
    return shape_of(node.param("past_key"))[2] + (0 if node.given("past_length") else new)


def _attention_macs(node: Node) -> int:
    query, _, value = _query_key_value(node)
    return math.prod(query[:3]) * _cached_length(node) * (query[3] + value[3])


@operator("attention", macs=_attention_macs)
def _attention(node: Node) -> list[Result]:
    """query, key, value (packed into the operand before, if left out); heads, kv_heads, past_key, past_length (given
    if the cache is a buffer of fixed length). Gives the result, both caches and the scores."""
    (batch, heads, length, _), key, value = _query_key_value(node)
    total = _cached_length(node)
    result = (batch, heads, length, value[3]) if len(node.shape()) == 4 else (batch, length, heads * value[3])
    caches: list[Result] = [(batch, key[1], total, key[3]), (batch, value[1], total, value[3])]
    if node.has(2):
        caches[1] = Tensor("", node.input(2).dtype, (batch, value[1], total, value[3]))
    return [result, *caches, (batch, heads, length, total)]


@operator("grouped_attention")
def _grouped_attention(node: Node) -> list[Result]:
    """query, key and value (both left out if packed into the query), past key, past value; heads, kv_heads,
    total_length, fixed_cache. Gives the result, both caches and the scores."""
    (batch, length, width), heads, kv_heads = node.shape(), node.attr("heads"), node.attr("kv_heads")
    head_size = width // (heads if node.has(1) else heads + 2 * kv_heads)
    past = node.shape(3) if node.has(3) else (batch, kv_heads, 0, head_size)
    (total,) = node.dims("total_length")
    if isinstance(total, AtMost):
        total = at_most(min(total, past[2] + node.shape(1 if node.has(1) else 0)[1]))
    kept = past[2] if node.attr("fixed_cache", False) else larger(past[2], total)
    cache = Tensor("", node.input(3 if node.has(3) else 0).dtype, (*past[:2], kept, past[3]))
    return [(batch, length, heads * head_size), cache, cache, (batch, heads, length, total)]


@operator("self_attention")
def _self_attention(node: Node) -> list[Result]:
    """x, the weights of query, key and value side by side; heads, widths (of those three), past, fixed_cache.

    Gives the result, and one cache for keys and values."""
    (batch, length, _), heads = node.shape(), node.attr("heads")
    _, key_width, value_width = node.ints("widths", ()) or (node.shape(1)[1] // 3,) * 3
    past = shape_of(node.param("past"))[3] if node.given("past") else 0
    total = past if node.attr("fixed_cache", False) else past + length
    return [(batch, length, value_width), (2, batch, heads, total, key_width // heads)]


@operator("linear_attention")
def _linear_attention(node: Node) -> list[Result]:
    """query, key, value, past state, any others; heads, kv_heads, value_heads (optional).

    Gives the result, the last state and every state."""
    (batch, length, width), heads = node.shape(), node.attr("heads")
    value_heads = node.attr("value_heads", 0) or node.attr("kv_heads")
    state = (value_heads, width // heads, node.shape(2)[2] // value_heads)
    dtype = node.input(3 if node.has(3) else 0).dtype
    result = (batch, length, (node.attr("value_heads", 0) or heads) * state[2])
    return [result, Tensor("", dtype, (batch, *state)), Tensor("", dtype, (batch, length, *state))]


@operator("embed_layer_norm", dtype=(2, "int32", 2))
def _embed_layer_norm(node: Node) -> list[Result]:
    """token ids, segment ids, token embeddings, any others. Gives the result, each row's length, and the plain sum."""
    embedded = (*node.shape(), node.shape(2)[1])
    return [embedded, embedded[:1], embedded]


@operator("skip_norm", dtype=(0, "float32", "float32", 0))
def _skip_norm(node: Node) -> list[Result]:
    """x, what is added to it, any others. Gives the sum normalised along its last axis, two statistics, and the sum."""
    shape = node.shape()
    return [shape, (*shape[:-1], 1), (*shape[:-1], 1), shape]


@operator("gated_halves")
def _gated_halves(node: Node) -> Shape:
    """x, any others: one half of the last axis, gated by the other."""
    return (*node.shape()[:-1], node.shape()[-1] // 2)
