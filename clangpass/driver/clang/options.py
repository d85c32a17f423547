"""clang's options: which take the next word, and what each means to the wrapper. Unlisted ones are passed on."""

from clangpass.support.nvcc_options import Role

WITH_VALUE = frozenset(
    """
    -o -x -A -B -D -F -G -I -L -T -U -b -e -l -u -z -MF -MJ -MQ -MT -arch -cxx-isystem -dependency-dot -dependency-file
    -dumpdir -idirafter -iframework -imacros -imultilib -include -include-pch -iprefix -iquote -isysroot
    -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -meabi -mllvm -mthread-model
    -resource-dir -rpath -serialize-diagnostics -stdlib++-isystem -target -working-directory
    -Xanalyzer -Xassembler -Xclang -Xcuda-fatbinary -Xcuda-ptxas -Xlinker -Xopenmp-target -Xpreprocessor
    --config --define-macro --for-linker --imacros --include --include-directory --language --library-directory
    --output --param --prefix --rtlib --serialize-diagnostics --std --stdlib --sysroot --undefine-macro
    """.split()  # noqa: SIM905
)
FAMILIES_WITH_VALUE = ("-Xarch_", "-Xoffload-", "-Xopenmp-target=")

_NAMES = {
    Role.OTHER_JOB: (
        *("-E", "--preprocess", "-M", "-MM", "-S", "--assemble", "-fsyntax-only", "-###", "--analyze", "--precompile"),
        *("-emit-ast", "-emit-llvm", "--help", "--version", "-dumpversion", "-dumpmachine", "-ccc-print-phases"),
        *("--cuda-device-only", "--cuda-host-only", "--offload-device-only", "--offload-host-only", "-cc1"),
    ),
    Role.KEEPS_KERNELS: (
        *("-fgpu-rdc", "-fcuda-rdc", "-flto", "-foffload-lto", "--cuda-noopt-device-debug", "-fopenmp-targets"),
        *("-save-temps", "--save-temps", "-fno-integrated-as", "-no-integrated-as", "-include-pch", "-fmodules"),
        *(
            "-nocudainc",
            "-nogpuinc",
            "--no-offload-inc",
            "-foffload-via-llvm",
            "-fcuda-short-ptr",
            "-fms-extensions",
            "-MJ",
            "-working-directory",
        ),
    ),
    Role.LANGUAGE: ("-x", "--language"),
    Role.STANDARD: ("-std", "--std"),
    Role.OUTPUT: ("-o", "--output"),
}
ROLES = {name: role for role, names in _NAMES.items() for name in names}
