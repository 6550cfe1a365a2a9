"""JSON Schemas of the settings and records: `python -m fashion_index.schemas FOLDER`."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

from fashion_index.config.settings import Settings
from fashion_index.encoding.manifest import Manifest
from fashion_index.evaluation.tally import Evaluation
from fashion_index.indexing.report import IndexReport
from fashion_index.records import Item, Match, TrainReport
from fashion_index.store.location import Status

MODELS: dict[str, type[BaseModel]] = {
    "settings": Settings,
    "item": Item,
    "match": Match,
    "model-manifest": Manifest,
    "train-report": TrainReport,
    "index-report": IndexReport,
    "status": Status,
    "evaluation": Evaluation,
}


def schemas() -> dict[str, str]:
    """The text of each file, by name."""
    return {f"{name}.json": json.dumps(model.model_json_schema(), indent=2) + "\n" for name, model in MODELS.items()}


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
