"""The starter's category for the names that garment data sets use."""

from fashion_index.labels import CATEGORIES

ALSO_CALLED = {
    "t-shirt": "tshirt tee polo",
    "shirt": "blouse",
    "long-sleeve": "longsleeve sweater jumper sweatshirt cardigan",
    "sleeveless": "undershirt top camisole",
    "trousers": "pants jeans leggings",
    "dress": "romper jumpsuit",
    "outerwear": "outwear blazer jacket coat cape suit vest",
    "bodysuit": "body",
    "shoes": "boots sandals heels loafers pumps sneakers flats wedges clogs",
    "bag": "purse wallet",
    "accessory": "hat belt scarf sunglasses glasses gloves necklace tie",
}
_BY_NAME = {name: category for category in CATEGORIES for name in (category, *ALSO_CALLED.get(category, "").split())}


def category_named(name: str | None) -> str:
    """A key of `labels.CATEGORIES`, or empty."""
    folded = (name or "").casefold()
    return _BY_NAME.get(folded) or _BY_NAME.get(folded.removesuffix("s"), "")
