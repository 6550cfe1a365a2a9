"""The match vector, the memory and the score, learned from outfits and checked against the starter's."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fashion_index.encoding.arrays import Array
from fashion_index.encoding.manifest import GARMENTS, LEARNED, MEMORY
from fashion_index.encoding.memory import Memory, save_memory
from fashion_index.encoding.model import Model
from fashion_index.errors import TrainingError
from fashion_index.retrieval.columns import Columns
from fashion_index.training.networks.match import Look, MatchHead
from fashion_index.training.onnx_files import read_weights
from fashion_index.training.pairing.controller import write_memory
from fashion_index.training.pairing.experts import learn_weights
from fashion_index.training.pairing.outfits import feed_cells, gather_outfits
from fashion_index.training.pairing.taste import learn_taste
from fashion_index.training.pairing.trials import Matcher, figures
from fashion_index.training.pairing.validation import cross_trials, validate
from fashion_index.training.pairing.wardrobe import Habits, Wardrobe
from fashion_index.training.run import Figures, Inputs, Run
from fashion_index.training.stages.features import Seen
from fashion_index.training.stages.roles import trained_roles
from fashion_index.training.weights import restore, save_heads


def train_pairing(run: Run, inputs: Inputs, out: Path) -> Figures:
    rng = np.random.default_rng(run.settings.seed)
    seen, pairs, skipped = gather_outfits(run, inputs)
    head, wardrobe = stock_wardrobe(run, inputs, seen, pairs)

    def remember(outfits: Array) -> Memory:
        return write_memory(wardrobe, outfits, run.settings.memory, rng)

    trials, checked = cross_trials(wardrobe, pairs, seen.groups, remember)
    validation = validate(trials, wardrobe.habits, run.settings.score, rng)
    results = {"outfits.used": len(pairs), "outfits.skipped": skipped} | _named("validation", validation)

    np.save(out / LEARNED, np.char.encode(seen.ids[pairs], "utf-8"))
    if run.outfits and run.base:
        starter = Model.open()
        to_beat = _starter_figures(starter, run, inputs, wardrobe, checked)
        results |= _named("starter", to_beat)
        if any(validation[name] < to_beat[name] for name in validation):
            _keep_starter(starter, seen.features.shape[2], inputs, out, validation, to_beat)
            return results | _named("validation", to_beat) | _named("discarded", validation)

    head.taste, memory = learn_taste(wardrobe, pairs), remember(pairs)
    save_heads(out, match=head)
    save_memory(out / MEMORY, memory, learn_weights(trials, wardrobe.habits, run.settings.score, rng))
    return results | {"outfits.remembered": len(memory)}


def stock_wardrobe(run: Run, inputs: Inputs, seen: Seen, pairs: Array) -> tuple[MatchHead, Wardrobe]:
    """A match head whose look is adapted to these garments, and the garments as it sees them."""
    roles, features, _ = garments = seen.garments(trained_roles(run, inputs))
    head = MatchHead(features.shape[1])
    head.look.adapt(features, roles)
    return head, _wardrobe(seen, garments, head.look, Habits.find(feed_cells(run, seen.ids), pairs, len(roles)))


def _wardrobe(seen: Seen, garments: tuple[Tensor, Tensor, Tensor], look: Look, habits: Habits) -> Wardrobe:
    roles, features, palettes = garments
    return Wardrobe(seen.ids, roles.numpy(), look(features, palettes, roles).numpy(), palettes.numpy(), habits)


def _starter_head(starter: Model, width: int) -> MatchHead:
    return restore(MatchHead(width), "match", read_weights(starter.path / GARMENTS))


def _starter_figures(starter: Model, run: Run, inputs: Inputs, wardrobe: Wardrobe, pairs: Array) -> Figures:
    """On the same tops, against the same rivals."""
    seen = Seen.load(inputs.get("starter-features", inputs["features"]))
    garments = replace(seen, roles=torch.from_numpy(wardrobe.roles)).garments(trained_roles(run, inputs))
    head = _starter_head(starter, garments[1].shape[1])
    habits = Habits([], Columns([], len(seen.ids)), np.zeros(0, np.float32), [], wardrobe.habits.ranges)
    trials = Matcher(_wardrobe(seen, garments, head.look, habits), starter.memory, head.taste).trials(pairs)
    return figures(np.concatenate([trial.ranks(starter.weights) for trial in trials]))


def _keep_starter(starter: Model, width: int, inputs: Inputs, out: Path, validation: Figures, to_beat: Figures) -> None:
    if "starter-features" in inputs:
        compared = ", ".join(f"{name} {validation[name]:.2f} against {to_beat[name]:.2f}" for name in validation)
        raise TrainingError(
            f"With this encoder the model is worse than the starter ({compared}), so it was not written."
        )
    save_heads(out, match=_starter_head(starter, width))
    shutil.copyfile(starter.path / MEMORY, out / MEMORY)


def _named(prefix: str, values: Figures) -> Figures:
    return {f"{prefix}.{name}": value for name, value in values.items()}
