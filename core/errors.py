"""Failures that are explained to the user in one message, with no traceback."""


class MithridateError(Exception):
    """Work that began and could not be finished."""

    exit_code = 1


class InputError(MithridateError):
    """Files, settings or models that can't be used. The message names the cause and the cure."""

    exit_code = 2


class HopelessRunError(MithridateError):
    """A run that would fail in the same way if it were resumed."""


class UnscorableError(Exception):
    """One text can't be scored. The message becomes its note, and the others go on."""


def in_brief(error: BaseException) -> str:
    first_line = str(error).partition("\n")[0][:200]
    return f"{type(error).__name__} ({first_line})"
