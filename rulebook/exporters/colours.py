"""The colours of every picture. No picture relies on them alone: classes are also named."""

# Okabe and Ito's palette, then Paul Tol's muted one: both stay distinct for colour-blind readers.
_CLASS_COLOURS = (
    "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442",
    "#332288", "#88CCEE", "#44AA99", "#117733", "#999933", "#DDCC77", "#CC6677", "#882255",
    "#AA4499",
)  # fmt: skip
BLUE, ORANGE = "#0072B2", "#D55E00"
INK, GREY, PALE = "#1F2933", "#6B7785", "#F4F6F8"


def class_colour(code: int) -> str:
    return _CLASS_COLOURS[code % len(_CLASS_COLOURS)]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white: all of it at strength 1, none at 0."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - channel) * strength) for channel in channels).hex()
