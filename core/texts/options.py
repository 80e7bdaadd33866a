"""What a user may say about how their files are laid out."""

from dataclasses import dataclass

from core.errors import InputError

COLUMNS = ("id", "text", "label", "group")


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    encoding: str | None = None
    # The names have been found in another file, so they aren't slips, and this one may lack them.
    is_lenient: bool = False

    def __post_init__(self) -> None:
        try:
            "é".encode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.encoding} isn't known. Give one such as cp1252 or utf-16."
            ) from None

    @property
    def named(self) -> dict[str, str]:
        """The user's name for each of our columns that has one."""
        given = {"text": self.text_column, "label": self.label_column, "id": self.id_column}
        return {ours: column_key(theirs) for ours, theirs in given.items() if theirs is not None}


def column_key(name: str) -> str:
    return " ".join(name.split()).casefold()


USUAL = ReadOptions()
