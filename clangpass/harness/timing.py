"""Gives a kernel launches to time, each proven on the emulator."""

from clangpass.harness.harness import Harness
from clangpass.harness.infer import infer
from clangpass.harness.layout import Signature
from clangpass.harness.timed import Loss, Output, Proof, TimingHarness, TimingLaunch
from ir_features.emulator.bench import Bench
from ir_features.lift.program import Program

__all__ = ["Loss", "Output", "Proof", "TimingHarness", "TimingLaunch", "timing_harness"]


def timing_harness(bench: Bench, program: Program, signature: Signature, given: Harness) -> TimingHarness:
    """`given` holds what the user has settled. Call it in a process of its own: see `verify.isolation`."""
    probes = [each for each in infer(bench, program, signature, given, (9, 2, 2))[0].probes if each.does_work]
    if not probes:
        return TimingHarness(loss=Loss.NO_HARNESS, message="no launch was found that stays in bounds and writes")
    launches = []
    for launch in (each.launch for each in probes):
        proof = Proof(launch.grid[0] * launch.grid[1] * launch.grid[2], launch.threads)
        launches.append(TimingLaunch(launch, proof, Output.UNKNOWN, True, tuple(launch.buffers), 0, 0))
    return TimingHarness(tuple(launches))
