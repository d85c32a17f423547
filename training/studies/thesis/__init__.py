"""`clangpass-train thesis`: the experiments of Vavaroutsos 2022, on splits that cannot leak."""
