from pathlib import Path

import pytest

from fashion_index.config.settings import Settings
from fashion_index.errors import SettingsError


def test_flags_beat_changes_which_beat_the_file(tmp_path):
    (file := tmp_path / "shop.toml").write_text(
        '\ufeff[query]\ndiversity = 0.9\nbudget = 7\n[feed]\nlocale = "fr"\n', encoding="utf-8"
    )
    changes = ["query.diversity=0.1", "feed.locale=en_US", "train.style.tables = 2024", 'feed.lists=["a", "b"]']
    settings = Settings.load(file, changes, {"feed.locale": "de_DE", "index.qdrant": None})
    assert (settings.query.diversity, settings.query.budget, settings.feed.locale) == (0.1, 7, "de_DE")
    assert (settings.train.style.tables, settings.feed.lists) == (Path("2024"), ("a", "b"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("query.diversty=1", 'Did you mean "query.diversity"'),
        ("query.diversity=2", "query.diversity: Input should be less than or equal to 1"),
        ("query.diversity", "NAME=VALUE"),
        ("feed.lists=[a", "cannot be read as TOML"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(SettingsError, match=message):
        Settings.load(changes=[change])


def test_the_starters_settings_are_valid():
    assert Settings.load(Path(__file__).parents[2] / "starter.toml").train.encoder.from_imagenet
