"""Write counts, sizes and lengths of time for people to read."""


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 file" or "2 files"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_bytes(size: float) -> str:
    """Return a size in decimal units, as in "340 MB" or "2.1 GB"."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if (amount := size / scale) >= 0.9995:
            return f"{amount:,.{1 if amount < 9.95 else 0}f} {unit}"
    return f"{size:.0f} B"


def in_time(seconds: float) -> str:
    """Return a length of time, as in "45 s", "4 min 5 s" or "2 h 10 min"."""
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    )
