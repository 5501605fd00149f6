"""Versions, GPU architectures, their tables, and the rules that every command shares."""

from pathlib import Path

TABLES = Path(__file__).parent / "tables"
