"""Spells an instantiation of a kernel in modern C++ as a plain kernel, which the rewriter then treats like any other.

    template <class Body> __global__ void each(int n, Body body) { ...; if (i < n) body(i); }
    each<<<grid, block>>>(n, [=] __device__(int i) { out(i, 0) = 2 * in[i]; });

    __global__ void each(int n, float* out, int out_pitch, const float* in)
    { ...; if (i < n) out[i * out_pitch + 0] = 2 * in[i]; }

Calls are inlined, and objects are taken apart into their members. Only what is recognised is written: anything else
leaves the kernel as the user spelt it.

The lambda itself cannot get a second body that takes every copy's index, since its signature is part of the kernel's
symbol. Nor can a second lambda stand beside it, since nvcc's launch stubs number them.
"""
