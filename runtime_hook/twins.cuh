// All that twins call. A build pastes these files in; the output of `clangpass rewrite` includes this one.
#pragma once
#include "copies.cuh"
#include "remapped.cuh"
#include "hints.cuh"
#include "wide.cuh"
#include "ranges.cuh"
