"""The cards on which the published times were taken. Figures are nominal, unless the source prints its own."""

from dataclasses import replace

from predictor.gpus import GPUS, Gpu, card

_VOLTA = replace(
    card("V100", 75, sms=80, ghz=1.38, gb_s=898, l2_mib=6),
    sm=70,
    max_threads_per_sm=2048,
    max_blocks_per_sm=32,
    shared_kib_per_sm=96,
    fp64_lanes_per_sm=32,
    access_lanes_per_sm=32,
    dram_latency_ns=312,
)
_OTHERS = (
    _VOLTA,
    card("RTX 2060", 75, sms=30, ghz=1.68, gb_s=336, l2_mib=3),
    card("RTX 3080", 86, sms=68, ghz=1.725, gb_s=760, l2_mib=5),
    card("RTX A4000", 86, sms=48, ghz=1.56, gb_s=448, l2_mib=4),
    card("RTX A6000", 86, sms=84, ghz=1.8, gb_s=768, l2_mib=6),
    card("A40", 86, sms=84, ghz=1.74, gb_s=696, l2_mib=6),
    card("L40", 89, sms=142, ghz=2.49, gb_s=864, l2_mib=96),
    # LeetCUDA's pages say "Ada". Of its author's two Ada cards, this one has their bandwidth and their L2.
    card("L20", 89, sms=92, ghz=2.52, gb_s=864, l2_mib=96),
    # gpu-benches' "h200" levels off at 3.9 TB/s, as this card does.
    card("GH200", 90, sms=132, ghz=1.98, gb_s=4023, l2_mib=50),
)

CARDS: dict[str, Gpu] = {gpu.name: gpu for gpu in (*GPUS, *_OTHERS)}
# gpu-stream sets aside just enough shared memory for two blocks.
CARDS |= {f"{name} at two blocks an SM": replace(gpu, max_blocks_per_sm=2) for name, gpu in CARDS.items()}
