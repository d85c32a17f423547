"""The losses of each epoch, as a table and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from clangpass.support.files import write_atomically
from training.showing import write_figure


def write_curves(folder: Path, losses: Sequence[Sequence[float]], *, has_plot: bool) -> None:
    rows = (f"{epoch},{training:.6f},{held_out:.6f}\n" for epoch, (training, held_out) in enumerate(losses, 1))
    write_atomically(folder / "curves.csv", "".join(["epoch,training,held_out\n", *rows]).encode())
    if has_plot:
        from matplotlib.figure import Figure  # slow to import

        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.subplots()
        axes.plot(range(1, len(losses) + 1), losses, label=["training, augmented", "held out"])
        axes.set(xlabel="epoch", ylabel="loss", yscale="log")
        axes.legend()
        write_figure(figure, folder / "curves.png")
