"""A ready model's two modules, and the cut between them. HTML, so its text follows the theme."""

from dme_core.figures.theme import BLUE, GREY, ORANGE, tint
from dme_core.ready_models import Module, ReadyModel

_SMALL = "font-size:.8rem;line-height:1.25"


def diagram(model: ReadyModel, chosen: bool) -> str:
    first, second = (BLUE, ORANGE) if chosen else (GREY, GREY)
    return (
        '<div role="img" aria-label="The trusted module feeds the doubtful one. The way back is '
        'cut." style="display:grid;grid-template-columns:1fr 3.6rem 1fr;text-align:center">'
        f"{_module('Trusted', model.trusted, first)}{_links(first)}"
        f"{_module('Doubtful', model.doubtful, second)}</div>"
    )


def _module(standing: str, module: Module, colour: str) -> str:
    return (
        f'<div style="border:1.5px solid {colour};background:{tint(colour, 0.1)};'
        'border-radius:.5rem;padding:.35rem;align-content:center;min-height:6rem">'
        f'<div style="{_SMALL};opacity:.75">{standing}</div>'
        f'<div style="font-weight:600;line-height:1.3">{module.learns}</div>'
        f'<div style="{_SMALL}">{module.data}</div></div>'
    )


def _links(colour: str) -> str:
    cut = '<i style="height:18px;width:3px;margin:0 3px;rotate:20deg;background:currentColor"></i>'
    back = _head("right", GREY) + _shaft("dashed", GREY) + cut + _shaft("dashed", GREY)
    row = '<div style="display:flex;align-items:center;height:18px">'
    return (
        f'<div style="{_SMALL};align-content:center;padding:0 3px">feeds'
        f"{row}{_shaft('solid', colour)}{_head('left', colour)}</div>"
        f"{row}{back}</div><b>cut</b></div>"
    )


def _shaft(style: str, colour: str) -> str:
    return f'<i style="flex:1;border-top:2px {style} {colour}"></i>'


def _head(base: str, colour: str) -> str:
    return f'<i style="border-block:5px solid transparent;border-{base}:8px solid {colour}"></i>'
