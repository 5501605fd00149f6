"""Refuse an option that takes one value and was given two. The parser would keep the last in silence."""

from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption


class SingleValues(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        collecting = copy(self)
        collecting.params = list(map(copy, self.params))
        options = (one for one in collecting.params if isinstance(one, TyperOption))
        single = [option for option in options if not (option.multiple or option.is_flag or option.count)]
        for option in single:
            option.multiple = True
        given, _, _ = collecting.make_parser(ctx).parse_args(list(args))
        for option in single:
            values = list(dict.fromkeys(given.get(option.name or "", ())))
            if len(values) > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} takes one value, and was given {len(values)}. Give it once.")
        return super().parse_args(ctx, args)
