"""Bounded descriptions of values. A library is only used if the caller has imported it."""

import reprlib
import sys
import warnings
from typing import Any

from ..render.outputs import bounded

_MAX_COLUMNS, _ROWS, _CELL = 60, 5, 60
#: Beyond this many cells, statistics come from evenly spaced rows, and the summary says so.
_MAX_CELLS = 4_000_000
_MAX_SCAN_STEP = 51


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def type_name(value: object) -> str:
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"


def summarize(value: Any) -> str:
    head = type_name(value)
    if is_a(value, "pandas", "Series") or is_a(value, "polars", "Series"):
        value = value.to_frame()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The mean of an empty column, and the like.
        if is_a(value, "pandas", "DataFrame"):
            return bounded(_frame(head, value, _Pandas))
        if is_a(value, "polars", "DataFrame"):
            return bounded(_frame(head, value, _Polars))
        if is_a(value, "numpy", "ndarray"):
            return bounded(_array(head, value))
    if is_a(value, "polars", "LazyFrame"):
        return bounded(f"{head}, not collected\n{value.collect_schema()}")
    short = reprlib.Repr()
    short.maxlist = short.maxtuple = short.maxset = short.maxdict = short.maxdeque = 30
    short.maxstring, short.maxother, short.maxlong, short.maxlevel = 500, 4000, 200, 4
    size = f" of {len(value):,} items" if isinstance(value, list | tuple | set | dict) else ""
    return bounded(f"{head}{size}\n{short.repr(value)}")


class _Pandas:
    @staticmethod
    def columns(frame: Any) -> list[Any]:
        return [frame.iloc[:, index] for index in range(min(frame.shape[1], _MAX_COLUMNS))]

    @staticmethod
    def nulls(column: Any) -> int:
        return int(column.isna().sum())

    @staticmethod
    def quick_to_scan(column: Any) -> bool:
        """Not if each value is a Python object."""
        dtype = column.dtype
        return (
            dtype.kind != "O" or dtype == "category" or getattr(dtype, "storage", "") == "pyarrow"
        )

    @staticmethod
    def extremes(column: Any) -> tuple[Any, Any]:
        numpy = sys.modules["numpy"]
        if column.dtype.kind == "f" and isinstance(column.dtype, numpy.dtype):  # With no copy.
            return numpy.fmin.reduce(column.to_numpy()), numpy.fmax.reduce(column.to_numpy())
        return column.min(), column.max()

    @staticmethod
    def every(column: Any, step: int) -> Any:
        return column.iloc[::step]

    @staticmethod
    def kind(column: Any) -> str:
        return {"i": "number", "u": "number", "f": "number", "M": "time", "m": "time"}.get(
            column.dtype.kind, "other"
        )

    @staticmethod
    def rows(frame: Any) -> str:
        head = frame.iloc[:_ROWS, :_MAX_COLUMNS]
        return str(head.astype(object).map(_cell).to_string())


class _Polars:
    @staticmethod
    def columns(frame: Any) -> list[Any]:
        return list(frame.get_columns()[:_MAX_COLUMNS])

    @staticmethod
    def nulls(column: Any) -> int:
        return int(column.null_count())

    @staticmethod
    def quick_to_scan(column: Any) -> bool:
        return True

    @staticmethod
    def extremes(column: Any) -> tuple[Any, Any]:
        return column.min(), column.max()

    @staticmethod
    def every(column: Any, step: int) -> Any:
        return column.gather_every(step)

    @staticmethod
    def kind(column: Any) -> str:
        dtype = column.dtype
        return "number" if dtype.is_numeric() else "time" if dtype.is_temporal() else "other"

    @staticmethod
    def rows(frame: Any) -> str:
        rows = [frame.columns, *frame.head(_ROWS).rows()]
        return "\n".join(" | ".join(map(_cell, row[:_MAX_COLUMNS])) for row in rows)


def _frame(head: str, frame: Any, library: type[_Pandas] | type[_Polars]) -> str:
    height, width = frame.shape
    columns = library.columns(frame)
    step = (height * len(columns) // _MAX_CELLS) | 1  # Odd, not to fall in step with the data.
    lines = [f"{head}: {height:,} rows x {width:,} columns"]
    if step > 1:
        lines.append(f"Figures marked ~ are estimated from one row in {step}.")
    for column in columns:
        sample, kind = library.every(column, step), library.kind(column)
        # Nulls and outliers are what people look for, and a sample would miss the rare ones.
        scanned = step == 1 or (step <= _MAX_SCAN_STEP and library.quick_to_scan(column))
        source, rough = (column, "") if scanned else (sample, "~")
        facts = [f"nulls {rough}{library.nulls(source) * (1 if scanned else step):,}"]
        if kind != "other" and height:
            low, high = library.extremes(source)
            names = ("mean", "std") if kind == "number" else ()
            middle = [
                f"{name} {'~' * (step > 1)}{_cell(getattr(sample, name)())}" for name in names
            ]
            facts += [f"min {rough}{_cell(low)}", *middle, f"max {rough}{_cell(high)}"]
        lines.append(f"  {_cell(column.name)}: {column.dtype}, {', '.join(facts)}")
    if width > len(columns):
        lines.append(f"  and {width - len(columns):,} more columns")
    return "\n".join([*lines, "First rows:", library.rows(frame)])


def _array(head: str, array: Any) -> str:
    numpy = sys.modules["numpy"]
    lines = [f"{head}: shape {array.shape}, {array.dtype}"]
    if array.size and array.dtype.kind in "iuf":
        step = (array.size // (5 * _MAX_CELLS)) | 1
        sample, rough = (array.flat[::step], "~") if step > 1 else (array, "")
        facts = [f"NaN {rough}{int(numpy.isnan(sample).sum()) * step:,}"]
        for name in ("min", "mean", "std", "max"):
            facts.append(f"{name} {rough}{_cell(getattr(numpy, f'nan{name}')(sample))}")
        lines.append(", ".join(facts))
    return "\n".join([*lines, numpy.array2string(array, threshold=100, edgeitems=3)])


def _cell(value: object) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL else f"{text[:_CELL]}…"
