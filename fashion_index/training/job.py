"""The `train` job: feed and outfits ─► stages on Ray ─► a model folder."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from fashion_index.catalogue.feed import read_feed
from fashion_index.catalogue.outfits import read_outfit_table
from fashion_index.cluster import ray_cluster
from fashion_index.config.settings import Settings
from fashion_index.encoding.manifest import FILES, MANIFEST, Manifest
from fashion_index.encoding.memory import Memory
from fashion_index.encoding.model import Model, checksum
from fashion_index.errors import BusyError, ModelError, SettingsError, TrainingError
from fashion_index.labels import EVENTS, ROLES
from fashion_index.progress import progress_bar
from fashion_index.records import TrainReport
from fashion_index.store.locks import alone
from fashion_index.training import pipeline
from fashion_index.training.examples import all_events, examples_of
from fashion_index.training.failures import retry_failures
from fashion_index.training.pipeline import Stage
from fashion_index.training.plan import plan
from fashion_index.training.review import read_corrections
from fashion_index.training.run import Figures, Run, read_arrays
from fashion_index.training.stages.encoder import encoder_file
from fashion_index.training.teachers.kobayashi import Labeller

LOCK = "train.lock"


def train(
    feed: str | Path, out: Path, *, outfits: str | Path | None = None, settings: Settings | None = None
) -> TrainReport:
    """Adapts a model to a shop and writes it to the folder `out`. Finished stages are not redone."""
    started, out = time.monotonic(), Path(out).resolve()
    if (
        out.exists()
        and not (out / MANIFEST).is_file()
        and not (out.is_dir() and {f.name for f in out.iterdir()} <= {*FILES})
    ):
        raise TrainingError(f"{out} holds something that is not a model. Name a new or empty folder.")
    run = prepare(feed, out, outfits, settings or Settings())
    with _working_in(run.work):
        goal, replaced = plan(run := retry_failures(run)), _remembered_outfits(out)
        if stages := pipeline.unfinished(goal, run):
            index = run.all_settings.index
            with (
                ray_cluster(index.address, verbose=index.verbose),
                progress_bar("Training", len(stages), show=index.progress) as advance,
            ):
                for _ in pipeline.perform_on_ray(stages, run):
                    advance(1)
        figures = pipeline.read_figures(goal, run)
        _publish(goal, run, figures, Path(urlsplit(str(feed)).path).name, out)
        pipeline.discard_outdated(goal, run)
    return TrainReport(
        model=str(out),
        stages=[stage.name for stage in stages],
        reused=[stage.name for stage in goal.lineage() if stage not in stages],
        figures=figures,
        notes=[*run.feed.notes, *_notes(run, figures, Model.open(out), replaced)],
        seconds=round(time.monotonic() - started, 3),
    )


def prepare(feed: str | Path, out: Path, outfits: str | Path | None, all_settings: Settings) -> Run:
    """Reads all that the user gave, so that a mistake is reported before any work is done."""
    settings = all_settings.train
    if settings.encoder.from_imagenet and not (
        settings.encoder.steps and settings.style.tables and settings.street_photos
    ):
        raise SettingsError(
            "Starting from ImageNet needs train.encoder.steps, train.style.tables and train.street_photos."
        )
    if settings.style.tables:
        Labeller.read(settings.style.tables)
    if settings.style.corrections:
        read_corrections(settings.style.corrections)
    base = None if settings.encoder.from_imagenet else Model.open(settings.base)
    catalogue = read_feed(feed, all_settings.feed, all_settings.fetch)
    if not len(catalogue.items):
        raise TrainingError("The feed has no item with a picture.")
    listed = read_outfit_table(outfits, all_settings.feed) if outfits else None
    if listed is not None and not len(listed):
        raise TrainingError(f"{listed.name} lists no outfits. To keep the model's memory, train without it.")
    examples = examples_of(catalogue, settings)
    return Run(
        all_settings=all_settings,
        feed=catalogue,
        examples=examples,
        outfits=listed,
        events=all_events(base.manifest.events if base else list(EVENTS), examples),
        base=base,
        work=(settings.work or out.with_name(f"{out.name}.work")).resolve(),
    )


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    if folder.exists() and not (folder / LOCK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise TrainingError(f"{folder} is not a work folder of `train`. Name another with the setting train.work.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LOCK).touch()
    with alone(folder / LOCK) as ours:
        if not ours:
            raise BusyError(f"Another `train` is working in {folder}.")
        yield


def _publish(goal: Stage, run: Run, figures: Figures, feed_name: str, out: Path) -> None:
    exported, folders = run.work / goal.folder, {stage.name: run.work / stage.folder for stage in goal.needs}
    categories = read_arrays(folders["roles"])
    manifest = Manifest(
        checksums={name: checksum(exported / name) for name in FILES},
        size=encoder_file(run, folders)[1],
        backbone=run.backbone,
        categories=categories["categories"].tolist(),
        category_roles=[ROLES[role] for role in categories["roles"]],
        events=list(run.events),
        settings=_portable(run.settings.model_dump(exclude={"work"})),
        data={"feed": feed_name, "garments": len(run.examples), "base": run.base.id if run.base else "ImageNet"},
        metrics=figures,
    )
    (exported / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    # Copied beside it first, so that a full disk cannot leave half of the old model and half of the new.
    draft = out.with_name(f".{out.name}.{goal.folder}")
    try:
        draft.mkdir(parents=True, exist_ok=True)
        for name in (*FILES, MANIFEST):
            shutil.copyfile(exported / name, draft / name)
        out.mkdir(exist_ok=True)
        for name in (*FILES, MANIFEST):
            shutil.move(draft / name, out / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _portable(value: Any) -> Any:
    """A model may be passed on, so it does not say where on this machine its data lay."""
    if isinstance(value, dict):
        return {name: _portable(part) for name, part in value.items()}
    return value.name if isinstance(value, Path) else value


def _remembered_outfits(folder: Path) -> Memory | None:
    with suppress(ModelError):
        return Model.open(folder).memory
    return None


def _notes(run: Run, figures: Figures, model: Model, replaced: Memory | None) -> Iterator[str]:
    if new_events := run.events[len(run.base.manifest.events if run.base else EVENTS) :]:
        yield f"New events, from your labels: {', '.join(new_events)}."
    if len(ranges := model.weights.ranges):
        yield f"Outfits hardly ever cross {' or '.join(ranges)}, so validation and `recommend` keep to the top's own."
    if replaced and run.base and not run.outfits and not np.array_equal(replaced.ids, model.memory.ids):
        yield "The model that was replaced had a memory of other outfits. To keep one, give --outfits or train.base."
    if failed := figures.get("pictures.failed"):
        yield f"{failed:,.0f} pictures could not be used. `index` lists them with their reasons."
    if skipped := figures.get("outfits.skipped"):
        yield f"{skipped:,.0f} outfits were skipped: a garment is not in the feed, has no picture, or has another role."
    if "discarded.auc" in figures:
        yield "These outfits did not beat the starter on validation, so other tops use the starter's memory."
