import json
from pathlib import Path

import jsonschema

from fashion_index.schemas import schemas

FOLDER = Path(__file__).parent.parent / "schemas"


def test_the_files_are_current():
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == schemas(), "run `make schemas`"


def test_the_command_line_prints_what_they_describe(cli, starter_location):
    for match in json.loads(cli("recommend", "top-001", "--index", starter_location, "--json")[1]):
        jsonschema.validate(match, json.loads(schemas()["match.json"]))
    status = json.loads(cli("status", "--index", starter_location, "--json")[1])
    jsonschema.validate(status, json.loads(schemas()["status.json"]))
