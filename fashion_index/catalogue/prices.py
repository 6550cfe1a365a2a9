"""Prices as people write them: "24,90 €", "1.049,00", "USD 12.00"."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from fashion_index.catalogue.text_table import NO_TEXT, TextTable, filled, map_distinct, quote, some

# RE2, for Arrow. Around the amount stand at most a currency and the ",-" of a round price.
SIDE = r"[^\d\-−–(),%]{0,12}?"
PRICE = rf"^(?P<before>{SIDE})(?P<amount>(?:\d[\d.,' ]*)?\d|[.,]\d\d?)(?:[.,][-–]{{1,2}})?(?P<after>{SIDE})$"
SPACES = r"[\s\x{a0}\x{2009}\x{202f}\x{2019}]+"
# Thousands in threes or, in India, twos and a three.
WHOLE = r"(?:\d*|[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|[1-9]\d?(?:[{0}]\d\d)+[{0}]\d{{3}})"
WRITTEN_WITH = {".": rf"^{WHOLE.format(',')}(?:\.\d+)?$", ",": rf"^{WHOLE.format('.')}(?:,\d+)?$"}
# Signs that several currencies share, such as $ and kr, are kept as they stand.
SIGNS = {
    "€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₴": "UAH",
    "₪": "ILS", "₫": "VND", "฿": "THB", "円": "JPY", "ZŁ": "PLN", "KČ": "CZK", "FT": "HUF", "US$": "USD", "R$": "BRL",
    "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD", "HK$": "HKD", "S$": "SGD", "MX$": "MXN",
    "$": "$", "¥": "¥", "￥": "¥", "KR": "kr", "RS": "Rs", "FR": "Fr", "R": "R", "LEI": "lei",
}  # fmt: skip


def read_prices(table: TextTable, column: str, locale: str | None) -> tuple[pa.Array, pa.Array, list[str]]:
    """Each row's amount (float64) and the currency written beside it, both null where there is none, and notes."""
    stored = table.numbers.get(column, pa.nulls(len(table), pa.float64())).cast(pa.float64())
    cells = pc.if_else(stored.is_valid(), NO_TEXT, table.text(column))
    has_digits = pc.match_substring_regex(cells, r"\pN")
    notes = []
    if wordy := table.rows[filled(cells) & ~has_digits.fill_null(True).to_numpy(False)].tolist():
        notes.append(f"{table.name}: rows whose price is not a number, read as having none: {some(wordy)}.")
    cells = pc.if_else(has_digits, cells, NO_TEXT)

    def refuse(rows: pa.Array, problem: str) -> None:
        if (at := pc.index(rows, True).as_py()) >= 0:
            raise table.error(at, f"price {quote(table.text(column)[at].as_py())} {problem}")

    encoded = cells.dictionary_encode()
    parts = pc.extract_regex(pc.replace_substring_regex(encoded.dictionary, SPACES, " "), PRICE)
    before, amount, after = parts.flatten()
    currency = map_distinct(pc.binary_join_element_wise(before, after, " "), _currency, pa.string())
    point, comma = (_read_with(mark, amount) for mark in ".,")
    unreadable = pc.or_(currency.is_null(), pc.and_(point.is_null(), comma.is_null())).take(encoded.indices)
    negative = pc.invert(pc.and_(pc.greater_equal(stored, 0), pc.is_finite(stored)))
    refuse(
        pc.or_kleene(unreadable, negative), 'is not one amount, such as "24.90" or "24,90 EUR". Correct or clear it.'
    )

    if locale:
        amounts = comma if _decimal_mark(locale) == "," else point
        refuse(amounts.is_null().take(encoded.indices), f"is not written as in {locale}. Correct it or --locale.")
    else:
        amounts = _settle(point, comma)
        unsettled = amounts.is_null().take(encoded.indices)
        if (at := pc.index(unsettled, True).as_py()) >= 0:
            low, high = sorted(reading[encoded.indices[at].as_py()].as_py() for reading in (point, comma))
            refuse(unsettled, f"could be {high:g} or {low:g}. Say which with --locale.")
    currency = pc.if_else(pc.equal(currency, ""), NO_TEXT, currency)
    return pc.coalesce(stored, amounts.take(encoded.indices)), currency.take(encoded.indices), notes


def currency_code(text: str) -> str:
    """The ISO code where `text` surely means one, else `text`."""
    return _currency(text) or text


def _read_with(mark: str, amounts: pa.Array) -> pa.Array:
    """The amounts if `mark` is the decimal mark. Null where it cannot be."""
    possible = pc.if_else(pc.match_substring_regex(amounts, WRITTEN_WITH[mark]), amounts, NO_TEXT)
    return pc.replace_substring(pc.replace_substring_regex(possible, rf"[^\d{mark}]", ""), ",", ".").cast(pa.float64())


def _settle(point: pa.Array, comma: pa.Array) -> pa.Array:
    """The one reading of each amount, or null.

    "1,299" is 1299 if the other prices all use a decimal point. It is never 1.299 unasked: few prices look like that.
    """
    sure = pc.if_else(pc.not_equal(point, comma).fill_null(False), None, pc.coalesce(point, comma))
    if bool(point.null_count) == bool(comma.null_count):
        return sure
    usual, other = (comma, point) if point.null_count else (point, comma)
    return pc.coalesce(sure, pc.if_else(pc.greater(usual, other), usual, None))


def _currency(beside: str) -> str | None:
    """The currency in the text around an amount: "" if there is no text, None if it is something else."""
    signs = [sign for sign in re.split(r"[\s.*]+", beside.upper()) if sign]
    if not all(sign in SIGNS or sign in _iso_codes() for sign in signs):
        return None
    named = {SIGNS.get(sign, sign) for sign in signs}
    codes = {name for name in named if len(name) == 3} or named  # "$12 USD" is in USD
    return None if len(codes) > 1 else next(iter(codes), "")


@cache
def _iso_codes() -> set[str]:
    from babel.numbers import list_currencies  # slow to import and often not needed

    return list_currencies()


def _decimal_mark(locale: str) -> str:
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(locale)
