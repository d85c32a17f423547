"""`clangpass-train thesis`: its options. Tables go to the standard output, and progress to the standard error."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from clangpass.support.arguments import positive, split_flags
from predictor.tokens import SEQUENCE_LENGTH
from training.errors import TrainingError, require_packages
from training.showing import progress
from training.studies.thesis.forms import DEFAULT_FORMS, FORMS
from training.studies.thesis.settings import AUGMENTED_CLASS, FOLDS, Settings
from training.studies.thesis.work_folder import Store

Experiment = Callable[[argparse.Namespace, Store], Iterable[str]]
_SEEDS = 3


def main(arguments: Sequence[str]) -> None:
    own, flags = split_flags(list(arguments))
    parser = _parser()
    options = parser.parse_args(own, argparse.Namespace(flags=flags, arguments=arguments))
    if flags and options.experiment is not _coarsening:
        parser.error("only `coarsening` takes nvcc's flags")
    require_packages("torch", "sklearn", "matplotlib")
    import torch

    from training.studies.thesis.classifier import has_bfloat16

    if options.bfloat16 and not has_bfloat16():
        raise TrainingError("this processor cannot train in bfloat16, which on x86 takes AVX-512: leave out --bfloat16")
    torch.set_flush_denormal(True)  # a long sequence's gradients fade into denormals, which a CPU is slow at
    options.seeds = range(1, options.seeds + 1)
    store = Store(options.work, progress)
    print("\n".join(options.experiment(options, store)).rstrip())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass-train thesis", description="Repeats the experiments of Vavaroutsos 2022. Each one resumes."
    )
    subparsers = parser.add_subparsers(required=True, metavar="EXPERIMENT")

    def experiment(function: Experiment, summary: str, folder: str) -> argparse.ArgumentParser:
        own = subparsers.add_parser(function.__name__.strip("_"), help=summary, description=summary)
        own.set_defaults(experiment=function)
        own.add_argument("folder", type=Path, metavar="FOLDER", help=folder)
        own.add_argument("--work", type=Path, default=Path("build/thesis"), help="default: %(default)s")
        own.add_argument("--seeds", type=positive, default=_SEEDS, metavar="N", help="1 to N (default: %(default)s)")
        own.add_argument("--epochs", type=positive, help="default: the thesis's")
        own.add_argument("--tokens", type=positive, default=SEQUENCE_LENGTH, help="read no more (default: %(default)s)")
        own.add_argument("--bfloat16", action="store_true", help="faster, where the processor has it")
        return own

    published = "a clone of ChrisCummins/paper-end2end-dl, or the folder of its CSV files"
    mapping = experiment(_mapping, "CPU or GPU, for 680 measured cases: Table 4.2", published)
    mapping.add_argument("--splits", nargs="+", metavar="SPLIT", help="stratified, grouped, suite (default: all)")
    magni = experiment(_magni, "the thread coarsening factor, for Magni's 17 measured kernels", published)
    for each in (mapping, magni):
        each.add_argument("--models", nargs="+", metavar="MODEL", help="rows besides the baselines")
        each.add_argument("--share-encoder", action="store_true", help="train one encoder for all GPUs")
    coarsening = experiment(_coarsening, "the main experiment, on CUDA kernels: section 5.3", "the .cu files")
    _add_coarsening_options(coarsening)
    for each in (mapping, coarsening):
        each.add_argument("--folds", type=positive, default=FOLDS, help="default: %(default)s")
    return parser


def _add_coarsening_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FOLDER [OPTIONS] [-- FLAGS]"
    add = parser.add_argument
    add("--db", type=Path, metavar="FILE", help="the corpus to add them to (default: corpus.db in --work)")
    add("--forms", nargs="+", choices=FORMS, default=DEFAULT_FORMS, help=f"default: {' '.join(DEFAULT_FORMS)}")
    where = "this machine's GPU; the emulator, to try it out; elsewhere, from bundles; or none (default: gpu)"
    add("--timing", choices=("gpu", "emulator", "elsewhere", "none"), default="gpu", help=where)
    add("--sm", type=positive, default=90, help="the oldest GPU to time on (default: %(default)s)")
    add("--seconds", type=positive, default=3600, help="to time each form (default: %(default)s)")
    add("--arch", default=Settings.architecture, metavar="NAME", help="the network (default: %(default)s)")
    augment = "fill each class up to N kernels (default: %(default)s)"
    add("--augment", type=positive, default=AUGMENTED_CLASS, metavar="N", help=augment)
    add("--grid-search", action="store_true", help="choose settings inside each fold, instead of the thesis's choice")


def _mapping(options: argparse.Namespace, store: Store) -> Iterable[str]:
    from training.studies.thesis.mapping import DEFAULT_MODELS, MODELS, SPLITS, Mapping
    from training.studies.thesis.mapping_data import read_mapping

    splits = _among(options.splits or SPLITS, SPLITS, "split")
    models = _among(options.models or DEFAULT_MODELS, MODELS, "model")
    data = read_mapping(options.folder)
    return Mapping(data, _settings(options), options.folds, options.seeds, store).report(splits, models)


def _magni(options: argparse.Namespace, store: Store) -> Iterable[str]:
    from training.studies.thesis.magni import DEFAULT_MODELS, MODELS, Magni, pretraining_on_mapping
    from training.studies.thesis.magni_data import read_magni

    models = _among(options.models or DEFAULT_MODELS, MODELS, "model")
    pretraining = pretraining_on_mapping(options.folder, store)
    return Magni(read_magni(options.folder), _settings(options), options.seeds, store, pretraining).report(models)


def _coarsening(options: argparse.Namespace, store: Store) -> Iterable[str]:
    from training.model.architectures import ARCHITECTURES
    from training.store import cli as corpus
    from training.studies.thesis.coarsening import report
    from training.studies.thesis.tasks import Protocol
    from training.studies.thesis.timing import Timing, time_form

    _among([options.arch], ARCHITECTURES, "architecture")
    if options.folds < 2:
        raise TrainingError("cross-validation takes at least 2 folds")
    database, forms = options.db or options.work / "corpus.db", list(dict.fromkeys(options.forms))
    options.work.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(sys.stderr):
        corpus.main(["add", f"--db={database}", str(options.folder.absolute()), "--", *options.flags])
    timing = Timing(options.timing, options.sm, options.seconds, ["clangpass-train", "thesis", *options.arguments])
    for form in forms if options.timing != "none" else ():
        time_form(database, form, timing, store.about(form))
    overrides = {"architecture": options.arch, "tokens": options.tokens, "bfloat16": options.bfloat16}
    overrides |= {"epochs": options.epochs} if options.epochs else {}
    protocol = Protocol(options.folds, options.seeds, overrides, options.augment, options.grid_search)
    return report(database, forms, protocol, store)


def _settings(options: argparse.Namespace) -> Settings:
    return Settings(
        epochs=options.epochs or Settings.epochs,
        tokens=options.tokens,
        bfloat16=options.bfloat16,
        shares_encoder=options.share_encoder,
    )


def _among(names: Iterable[str], known: Iterable[str], kind: str) -> list[str]:
    if unknown := [name for name in names if name not in known]:
        raise TrainingError(f"{unknown[0]!r} is no {kind}; they are {', '.join(known)}")
    return list(dict.fromkeys(names))
