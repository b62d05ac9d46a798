"""Advice that names an option both as a flag of the commands and as a keyword of Python."""

import re
import shlex


def option(keyword: str, value: object = None) -> str:
    """An option under both of its names."""
    flag = f"--{keyword.replace('_', '-')}"
    if value is None:
        return f"{flag} ({keyword}= in Python)"
    typed = flag if value is True else f"{flag} {shlex.quote(str(value))}"
    return f"{typed} ({keyword}={value!r} in Python)"


def column_option(role: str, name: str | None = None) -> str:
    return option(f"{role}_column", name)


def with_flag(message: object) -> str:
    """A language knows no commands: where its advice ends in a keyword, add its flag."""
    match = re.fullmatch(r"(?s)(.* )(alphabet|language)=(?:'([\d,]+)')?", str(message))
    return match[1] + option(match[2], match[3]) if match else str(message)


AS_WRITTEN = f"if the data are right as they stand, say so with {option('as_written', True)}"
