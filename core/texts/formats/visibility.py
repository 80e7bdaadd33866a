"""What a reader can see on a page. A docx and a PDF are held to the same measures."""

SMALLEST_TYPE = 3  # points
FAINTEST_INK = 20  # of 255, between the brightness of a letter and of what it lies on
LEAST_INDENT = 14  # points, of a block quotation


def brightness(red: int, green: int, blue: int) -> float:
    return 0.299 * red + 0.587 * green + 0.114 * blue
