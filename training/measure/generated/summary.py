"""What a campaign holds, in a few lines."""

import numpy as np

from training.measure.generated.results import Campaign


def summary(campaign: Campaign) -> str:
    kernels = campaign.kernels.values()
    launches = [launch for kernel in kernels for launch in kernel.launches]
    twins = sum(len(launch.twins_ns) for launch in launches)
    head = "Measured on" if campaign.kind == "measured" else "A rehearsal, whose times mean nothing, on"
    lines = [
        f"{head} {campaign.gpu}: {len(kernels)} kernels, {len(launches)} launches, {twins} times of twins.",
        "Outputs of kernels:",
        f"  {sum(each.is_sound and not each.differing for each in kernels)} identical",
        f"  {sum(each.is_sound and bool(each.differing) for each in kernels)} wrong, unless under -fmad=false",
        f"  {sum(each.awaits_recheck for each in kernels)} wrong, and not yet checked under -fmad=false",
        f"  {sum(bool(each.differing_unfused) for each in kernels)} wrong even then",
        f"  {sum(bool(each.failure) for each in kernels)} unknown, after a failure",
    ]
    if launches:
        gaps = [abs(each.original_again_ns / each.original_ns - 1) for each in launches]
        middle, high = np.quantile(gaps, [0.5, 0.99])
        lines.append(f"Two timings of one original differ by {middle:.2%} (median) and {high:.2%} (99th percentile).")
    return "\n".join(lines)
