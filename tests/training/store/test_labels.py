"""Licences and families that nobody named."""

import pytest

from training.store.labels import Labels, default_origin, family_by_name

BSD = """Redistribution and use in source and binary forms, with or without modification, are permitted ...
 * Redistributions in binary form must reproduce the above copyright notice ..."""


@pytest.mark.parametrize(
    ("source", "licence_file", "expected"),
    [
        ("/* SPDX-License-Identifier: MIT OR Apache-2.0 */", BSD, "MIT OR Apache-2.0"),
        ("\ufeff// SPDX-License-Identifier: GPL-2.0+ \r\nint a;", None, "GPL-2.0+"),
        (f"/* {BSD}\n * ... may be used to endorse or\n * promote products */", None, "BSD-3-Clause"),
        ("", BSD, "BSD-2-Clause"),
        ("", "   Apache License\n   Version 2.0, January 2004", "Apache-2.0"),
        ("", "GNU LESSER GENERAL PUBLIC LICENSE\nVersion 3 ... the GNU General Public License, version 3", "LGPL-3.0"),
        ("", "All rights reserved.", "see {repository}/LICENSE.txt"),
        ("", None, "unknown"),
    ],
)
def test_licences(tmp_path, source, licence_file, expected):
    repository = tmp_path / "repository"
    for folder in (".git", "src"):
        (repository / folder).mkdir(parents=True)
    (tmp_path / "COPYING").write_text("This is free and unencumbered software released into the public domain.")
    (repository / "src" / "license.h").write_text("SPDX-License-Identifier: Zlib")
    (repository / "src" / "k.cu").write_text(source)
    if licence_file:
        (repository / "LICENSE.txt").write_text(licence_file)
    assert Labels().licence_of(str(repository / "src" / "k.cu")) == expected.format(repository=repository)
    assert default_origin(repository / "src", str(repository / "src" / "k.cu")) == "repository"


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("MatrixMulKernel", "gemm"),
        ("blas::sgemm_nt<float>", "gemm"),
        ("matVecMul", "gemv"),
        ("conv2D_add", "convolution"),
        ("vectorAdd", "elementwise"),
        ("convert_address", None),
        ("sort::kernel<Reduce>", None),
    ],
)
def test_families_go_by_whole_words(name, family):
    assert family_by_name(name) == family
