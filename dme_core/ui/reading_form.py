"""How the file was read, with the controls that overrule it."""

from dataclasses import replace
from typing import Any

import streamlit as st

from dme_core.tables import ReadOptions
from dme_core.ui.loading import load_upload
from dme_core.ui.markdown import plain
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import bound
from dme_core.ui.workspace import Dataset, Upload

_AUTOMATIC: dict[Any, str] = {None: "Automatic"}
DECIMAL_MARKS = _AUTOMATIC | {".": "Point: 1.5", ",": "Comma: 1,5"}
DATE_ORDERS = _AUTOMATIC | {True: "Day first", False: "Month first"}
_SEPARATORS = _AUTOMATIC | {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}
_ENCODINGS = _AUTOMATIC | {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "mac-roman": "Old Macintosh",
}
_LISTS = {
    "separator": ("Separator", _SEPARATORS),
    "encoding": ("Encoding", _ENCODINGS),
    "decimal": ("Decimal mark, if in doubt", DECIMAL_MARKS),
    "day_first": ("Dates, if in doubt", DATE_ORDERS),
}


def section(dataset: Dataset) -> None:
    reading, upload = dataset.reading, dataset.upload
    notes = (dataset.sample.credit,) if dataset.sample else reading.decisions
    st.markdown("\n".join(f"- {plain(note)}" for note in notes))
    if upload is None:
        return
    st.caption("A change below reads the file again. Your steps are kept; a fit has to be redone.")
    controls(upload, reading.overrulable, reading.sheets)
    left, right, _ = st.columns(3)
    with left:
        _types(dataset, upload, "text", "Read as text", "Keeps 007 and other spellings as typed.")
    with right:
        gloss = "Gives the codes of a labelled column, and takes words as missing."
        _types(dataset, upload, "number", "Read as numbers", gloss)
    if upload.options != ReadOptions():
        afresh = (current_workspace(), replace(upload, options=ReadOptions()))
        st.button("Forget my choices", on_click=load_upload, args=afresh)


def second_try() -> None:
    """For a first file that could not be read, and so has no section."""
    workspace = current_workspace()
    if workspace.unread is not None and workspace.dataset is None:
        with st.expander("Say how to read it"):
            controls(workspace.unread[0], ("header_row", *_LISTS), ())


def controls(upload: Upload, names: tuple[str, ...], sheets: tuple[str, ...]) -> None:
    lists = _LISTS | {"sheet": ("Sheet", _AUTOMATIC | {sheet: sheet for sheet in sheets})}
    for start in range(0, len(names), 3):
        for place, name in zip(st.columns(3), names[start:], strict=False):
            with place:
                _control(upload, name, lists.get(name))


def _control(upload: Upload, name: str, listed: tuple[str, dict[Any, str]] | None) -> None:
    def store(value: Any) -> None:
        # What was said of one sheet says nothing of another.
        rest = ReadOptions(member=upload.options.member) if name == "sheet" else upload.options
        _reread(upload, replace(rest, **{name: value}))

    shown = getattr(upload.options, name)
    if listed is None:
        gloss = "The row with the column names, counted from 1, or 0 if there is none."
        limits = {"min_value": 0, "step": 1, "placeholder": "Automatic", "help": gloss}
        bound(st.number_input, "Header row", name, shown, store, True, **limits)
        return
    label, offered = listed
    values = list(offered)
    bound(
        st.selectbox,
        label,
        name,
        values.index(shown),
        lambda place: store(values[place]),
        options=range(len(values)),
        format_func=lambda place: offered[values[place]],
    )


def _types(dataset: Dataset, upload: Upload, kind: str, label: str, gloss: str) -> None:
    types = upload.options.types

    def store(names: list[str]) -> None:
        others = {name: each for name, each in types.items() if each != kind}
        _reread(upload, replace(upload.options, types=others | dict.fromkeys(names, kind)))

    shown = [name for name, each in types.items() if each == kind]
    names = list(dataset.reading.table)
    bound(st.multiselect, label, f"as-{kind}", shown, store, options=names, help=gloss)


def _reread(upload: Upload, options: ReadOptions) -> None:
    load_upload(current_workspace(), replace(upload, options=options))
