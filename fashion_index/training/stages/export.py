"""Joins what the stages trained, and what they left of the base model, into a model's files."""

import shutil
from pathlib import Path

import torch

from fashion_index.encoding.manifest import ENCODER, GARMENTS, LEARNED, MEMORY, OUTFITS
from fashion_index.training.networks.events import EventHead, OutfitEventHead
from fashion_index.training.networks.heads import GarmentHeads, OutfitHeads
from fashion_index.training.networks.match import MatchHead
from fashion_index.training.networks.siamese import SiameseHead
from fashion_index.training.networks.style import ColourNamer, PatternHead
from fashion_index.training.onnx_files import export
from fashion_index.training.run import Figures, Inputs, Run
from fashion_index.training.stages.encoder import encoder_file
from fashion_index.training.stages.features import Seen
from fashion_index.training.stages.roles import trained_roles
from fashion_index.training.weights import latest_weights, restore

CHECKED = 64


def export_model(run: Run, inputs: Inputs, out: Path) -> Figures:
    weights, seen = latest_weights(run, inputs), Seen.load(inputs["views"])
    rows = torch.randint(len(seen.roles), (CHECKED,))
    width, tones, events = seen.features.shape[2], len(weights["patterns.embedding.weight"]), len(run.events)
    garments = GarmentHeads(
        roles=trained_roles(run, inputs),
        siamese=restore(SiameseHead(width), "siamese", weights),
        match=restore(MatchHead(width), "match", weights),
        namer=restore(ColourNamer(tones), "namer", weights),
        events=restore(EventHead(events), "events", weights),
    )
    outfits = OutfitHeads(
        patterns=restore(PatternHead(tones), "patterns", weights),
        outfit_events=restore(OutfitEventHead(events), "outfit_events", weights),
    )

    pictures = seen.features[rows].float(), seen.swatches[rows], torch.arange(CHECKED) % 4 - 1
    with torch.no_grad():
        *_, style, event = garments(*pictures)
    halves = style, style.flip(0), event, event.flip(0)
    differences = [
        export(heads, dict(zip(heads.INPUTS, example, strict=True)), heads.OUTPUTS, out / name)
        for heads, example, name in ((garments, pictures, GARMENTS), (outfits, halves, OUTFITS))
    ]
    shutil.copyfile(encoder_file(run, inputs)[0], out / ENCODER)
    remembered = inputs.get("pairing") or (run.base.path if run.base else None)
    assert remembered
    for name in (MEMORY, LEARNED):
        shutil.copyfile(remembered / name, out / name)
    return {"export.heads_difference": max(differences)}
