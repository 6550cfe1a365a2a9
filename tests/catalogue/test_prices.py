from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fashion_index.errors import FeedError


def priced(*cells):
    return "id\timage\tprice\n" + "".join(f"{at}\ta\t{cell}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "amount", "currency"),
    [
        ("24,90 €", 24.9, "EUR"),
        ("1.049,00", 1049, None),
        ("1,049.00", 1049, None),
        ("3,5", 3.5, None),
        ("USD 12.00", 12, "USD"),
        ("$12 usd", 12, "USD"),
        ("$.99", 0.99, "$"),
        ("1\u202f049,50\xa0zł", 1049.5, "PLN"),
        ("CHF 1'049.–", 1049, "CHF"),
        ("49,- €", 49, "EUR"),
        ("Rs. 1,23,456", 123456, "Rs"),
        ("Rs.99", 99, "Rs"),
        ("1.234.567", 1234567, None),
        ("0,299", 0.299, None),
        ("2.49E+01", 24.9, None),
        ("\uff12\uff14円", 24, "JPY"),
        ("0", 0, None),
        ("", None, None),
    ],
)
def test_prices(read, cell, amount, currency):
    assert read(priced(cell)).items.select(["price", "currency"]).to_pylist() == [
        {"price": amount, "currency": currency}
    ]


@pytest.mark.parametrize("others", [[], ["5"], ["24,90"], ["24,90", "24.90"]])
def test_an_ambiguous_price_is_refused(read, others):
    with pytest.raises(FeedError, match=r'row 2: price "1,299" could be 1299 or 1\.299\. Say which with --locale\.'):
        read(priced("1,299", *others))


@pytest.mark.parametrize(
    ("cells", "locale", "amounts"),
    [
        (["1,299"], "en-US", [1299]),
        (["1,299"], "de_DE", [1.299]),
        (["1,299", "19.99"], None, [1299, 19.99]),
        (["1.299", "19,99"], None, [1299, 19.99]),
        (["19.99", "19,99"], None, [19.99, 19.99]),
    ],
)
def test_the_locale_or_the_other_prices_settle_it(read, cells, locale, amounts):
    assert read(priced(*cells), locale=locale).items["price"].to_pylist() == amounts


def test_a_price_against_the_locale_is_refused(read):
    with pytest.raises(FeedError, match=r'row 2: price "24\.90" is not written as in de'):
        read(priced("24.90"), locale="de")


@pytest.mark.parametrize("cell", ["-5", "(5)", "10-20", "10 20", "1.2.3", "20%", "5k", "from 5", "€5 USD", "1/2/2024"])
def test_what_is_not_one_amount_is_refused(read, cell):
    with pytest.raises(FeedError, match=r"row 3: price .* is not one amount"):
        read(priced("1", cell))


def test_words_mean_no_price_and_are_noted(read):
    feed = read(priced("on request", "5", "#DIV/0!"))
    assert feed.items["price"].to_pylist() == [None, 5, None]
    assert feed.notes[0].endswith("having none: 2, 4.")


def test_the_currency_column_wins(read):
    feed = read("id,image,price,currency\na,a,$5,cad\nb,b,£5,\n")
    assert feed.items["currency"].to_pylist() == ["CAD", "GBP"]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    cents=st.lists(st.integers(0, 10**9), min_size=1, max_size=5),
    locale=st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "sv_SE", "pt_BR", "nl_NL"]),
)
def test_prices_of_any_locale_are_read_without_being_told(read, cents, locale):
    feed = read(priced(*(format_currency(Decimal(amount) / 100, "EUR", locale=locale) for amount in cents)))
    assert feed.items["price"].to_pylist() == [amount / 100 for amount in cents]
    assert set(feed.items["currency"].to_pylist()) == {"EUR"}
