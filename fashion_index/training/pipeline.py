"""Runs stages on Ray: independent ones side by side, finished ones not at all."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
import torch

from fashion_index.errors import FashionIndexError
from fashion_index.training.run import Figures, Inputs, Run

FIGURES = "figures.json"


@dataclass(frozen=True)
class Stage:
    name: str
    work: Callable[[Run, Inputs, Path], Figures | None]
    """Fills a folder from the folders of the stages it needs, and may return figures."""
    needs: tuple["Stage", ...] = ()
    reads: Any = None
    """All else that its result depends on, as JSON."""
    cpus: int | None = 1
    """None is a whole machine, with a GPU if there is one."""

    @cached_property
    def folder(self) -> str:
        """Its name changes with anything that would change the result, so a folder that exists is current."""
        identity = json.dumps([version("fashion-index"), self.reads, [need.folder for need in self.needs]], default=str)
        return f"{self.name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def lineage(self) -> list["Stage"]:
        """This stage and all that it needs, each after its own needs."""
        return list({stage.name: stage for need in self.needs for stage in need.lineage()}.values()) + [self]  # noqa: RUF005


def perform(stage: Stage, run: Run, threads: int, *_finished: None) -> None:
    """Does one stage in this process. Its folder appears whole or not at all."""
    torch.set_num_threads(threads)
    torch.manual_seed(run.settings.seed)
    draft = run.work / f"{stage.folder}.draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    log, to_file = logging.getLogger("fashion_index"), logging.FileHandler(draft / "log.txt", delay=True)
    log.setLevel(logging.INFO)
    log.addHandler(to_file)
    try:
        figures = stage.work(run, {need.name: run.work / need.folder for need in stage.needs}, draft)
    finally:
        log.removeHandler(to_file)
        to_file.close()
    (draft / FIGURES).write_text(json.dumps(figures or {}, indent=2))
    draft.rename(run.work / stage.folder)


def unfinished(goal: Stage, run: Run) -> list[Stage]:
    return [stage for stage in goal.lineage() if not (run.work / stage.folder).is_dir()]


def perform_on_ray(stages: list[Stage], run: Run) -> Iterator[Stage]:
    """Yields each stage as it finishes. Ray must be running, and its nodes must share the work folder."""
    largest = max(
        (node["Resources"] for node in ray.nodes() if node["Alive"]),
        key=lambda has: (has.get("GPU", 0), has.get("CPU", 0)),
    )
    shared = ray.put(run)
    tasks: dict[str, Any] = {}
    for stage in stages:
        cpus, gpus = (int(largest["CPU"]), min(largest.get("GPU", 0), 1)) if stage.cpus is None else (stage.cpus, 0)
        waits_for = [tasks[need.name] for need in stage.needs if need.name in tasks]
        task = ray.remote(perform).options(name=stage.name, num_cpus=cpus, num_gpus=gpus)
        tasks[stage.name] = task.remote(stage, shared, max(cpus, 1), *waits_for)
    pending = {tasks[stage.name]: stage for stage in stages}
    while pending:
        (done,), _ = ray.wait(list(pending))
        try:
            ray.get(done)
        except FashionIndexError as error:
            raise getattr(error, "cause", error) from None  # without the worker's traceback in its message
        yield pending.pop(done)


def read_figures(goal: Stage, run: Run) -> Figures:
    files = (run.work / stage.folder / FIGURES for stage in goal.lineage())
    return {name: round(value, 4) for file in files for name, value in json.loads(file.read_text()).items()}


def discard_outdated(goal: Stage, run: Run) -> None:
    """Removes the results that this run's stages replace."""
    for stage in goal.lineage():
        for folder in run.work.glob(f"{stage.name}-{'[0-9a-f]' * 12}*"):
            if folder.name != stage.folder:
                shutil.rmtree(folder)
