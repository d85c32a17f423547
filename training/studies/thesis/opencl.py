"""Reads OpenCL with the CUDA tokenizer, by spelling its words as CUDA does.

__kernel void f(__global int* a) { a[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); }
__global__ void A ( int * a ) { a [ threadIdx .x ] = 1 ; <barrier> ( ) ; }
"""

import re

from predictor.tokens import tokenize
from training.studies.thesis.cases import Tokens

_INDICES = {
    "get_global_id": "(blockIdx.{0} * blockDim.{0} + threadIdx.{0})",
    "get_global_size": "(gridDim.{0} * blockDim.{0})",
    "get_local_id": "threadIdx.{0}",
    "get_local_size": "blockDim.{0}",
    "get_group_id": "blockIdx.{0}",
    "get_num_groups": "gridDim.{0}",
}
_INDEX = re.compile(rf"\b({'|'.join(_INDICES)})\s*\(\s*([012])[uU]?\s*\)")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SPELLINGS = {
    r"(?:__)?kernel": "__global__",
    r"(?:__)?local": "__shared__",
    r"(?:__)?constant": "__constant__",
    r"(?:__)?(?:global|private|read_only|write_only)": "",
    r"restrict": "__restrict__",
    r"barrier\s*\([^()]*": "__syncthreads(",
    r"(?:read_|write_)?mem_fence\s*\([^()]*": "__threadfence(",
    r"atom(?:ic)?_(?:xchg|cmpxchg)": "atomicExch",
    r"atom(?:ic)?_(?:add|sub|inc|dec|min|max|and|or|xor)": "atomicAdd",
    r"(?:native|half)_(?:sin|cos|tan|exp|exp2|exp10|log|log2|log10|powr|divide|recip|sqrt|rsqrt)": "__expf",
    r"mad|mad24|mul24|clamp": "fma",
    r"convert_\w+|as_(?:u?int|float)\d*": "__int_as_float",
    r"read_image[a-z]+": "tex2D",
    r"__clc_(\w+)": r"\1",
}


def opencl_tokens(source: str) -> Tokens:
    source = _COMMENT.sub(" ", source)
    source = _INDEX.sub(lambda call: _INDICES[call[1]].format("xyz"[int(call[2])]), source)
    for pattern, spelling in _SPELLINGS.items():
        source = re.sub(rf"\b(?:{pattern})(?!\w)", spelling, source)
    return tuple(tokenize(source))
