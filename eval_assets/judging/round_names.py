"""A round's name: the time in UTC at which it was asked for."""

from datetime import UTC, datetime

NAME_FORMAT = "%Y-%m-%dT%H-%M-%SZ"


def round_name(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(NAME_FORMAT)


def round_time(name: str) -> datetime:
    return datetime.strptime(name, NAME_FORMAT).replace(tzinfo=UTC)


def is_round_name(name: object) -> bool:
    try:
        return isinstance(name, str) and round_name(round_time(name)) == name
    except ValueError:
        return False
