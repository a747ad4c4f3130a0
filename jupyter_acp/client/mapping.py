"""Many prompts, each in a conversation of its own."""

import hashlib
import json
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from .. import catalog
from ..errors import AcpError, BudgetError, UsageError
from ..render.canvas import clipped
from ..rpc import describe, encode, revive
from ..transcript.answers import answer_in, instruction
from ..transcript.budget import Budget
from ..transcript.endings import FINISHED
from ..transcript.masks import MASK
from ..wire.checking import argument
from . import opening
from .listing import Table
from .returns import Returns
from .workers import Job, Outcome, end_job, run_item

__all__ = ["Job", "Result", "Results", "run_map"]


@dataclass
class Result:
    prompt: str
    text: str = ""
    error: AcpError | None = None
    stop_reason: str | None = None
    seconds: float = 0
    cost: float = 0
    tokens: float = 0
    _value: Any = field(default=None, repr=False)
    #: What a table shows in place of a value that holds a secret.
    _masked: str | None = field(default=None, repr=False)

    @property
    def value(self) -> Any:
        """The typed answer, or the text if no type was asked for. Raises if the item failed."""
        if self.error:
            raise self.error
        return self._value


class Results(Table[Result]):
    def __init__(self, results: Iterable[Result]) -> None:
        super().__init__(results, _row, "No prompts.")

    @property
    def values(self) -> list[Any]:
        """Raises the first error, if any item failed."""
        return [each.value for each in self]

    def to_frame(self) -> Any:
        """A pandas frame, with a column for each field of the answers."""
        import pandas
        from pydantic_core import to_jsonable_python

        def row(result: Result) -> dict[str, Any]:
            own = {k: v for k, v in vars(result).items() if k[0] != "_" and k != "stop_reason"}
            own["error"] = str(result.error) if result.error else None
            if result.error:
                return own
            plain = to_jsonable_python(result.value)
            if not isinstance(plain, dict):
                return {"prompt": result.prompt, "value": result.value, **own}
            values = {
                key: getattr(result.value, "__dict__", plain).get(key, plain[key]) for key in plain
            }
            named = {f"value_{k}" if k in own else k: v for k, v in values.items()}
            return {"prompt": result.prompt, **named, **own}

        return pandas.DataFrame(map(row, self))


class MapInterrupted(KeyboardInterrupt):
    results: Results

    def _render_traceback_(self) -> list[str]:
        return [f"KeyboardInterrupt: {self}"]


class _Checkpoint:
    """A line for each finished item, found again by its agent, prompt and type."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = Path(path).expanduser() if path else None
        self.done: dict[str, Outcome] = {}
        if self._path is None:
            return
        try:
            with self._path.open("a+b") as file:
                file.seek(0)
                data = file.read()
                if data.strip() and b'{"key":' not in data[:20]:
                    raise UsageError(f"{self._path} is not a checkpoint. Name a new file.")
                file.write(b"\n" * (not data.endswith(b"\n") and bool(data)))
        except OSError as error:
            raise UsageError(f"{self._path} cannot be used: {error.strerror}.") from error
        for line in data.splitlines():
            try:
                record = json.loads(line)
                outcome = msgspec.convert(record, Outcome)
            except ValueError:  # The job was killed in mid-line.
                continue
            # Neither a mask nor half a reply is a result, so such an item is asked again.
            is_true = MASK not in outcome.text or record.get("masked") is False
            if is_true and outcome.stop_reason == FINISHED:
                self.done[record["key"]] = outcome

    def add(self, key: str, outcome: Outcome) -> None:
        """An answer that holds a secret is not stored."""
        if self._path and not outcome.error and outcome.masked_text is None:
            line = {"key": key, **msgspec.to_builtins(outcome), "masked": False}
            del line["masked_text"]
            with self._path.open("ab") as file:
                file.write(encode(line))


def run_map(
    job: Job,
    prompts: Iterable[str],
    concurrency: int,
    executor: Executor | None,
    checkpoint: str | os.PathLike[str] | None,
    budget: str | float | None,
    progress: bool,
) -> Results:
    texts = _checked(prompts, argument("concurrency", concurrency, int))
    checkpoint = argument("checkpoint", checkpoint, str | None)
    if executor is not None and not hasattr(executor, "submit"):
        raise UsageError("executor must be a concurrent.futures.Executor, or None.")
    returns = None if job.returns is None else Returns(job.returns)
    cap = Budget.parse(budget) if budget else None
    keys, store = _keys(job, texts, returns), _Checkpoint(checkpoint)
    outcomes = {index: store.done[key] for index, key in enumerate(keys) if key in store.done}
    todo = [index for index in reversed(range(len(texts))) if index not in outcomes]
    if todo and executor is None:  # A mistake that every item would meet is raised once, now.
        start = opening.start_command(job.agent, job.command, job.options)
        spec, python = catalog.choose(job.agent, job.command, os.environ), sys.executable
        launch = catalog.prepare(
            spec, environ=os.environ, cwd=start.cwd, python=python, env=start.env, trust=start.trust
        )
        if start.trust_folder:  # Said once, or each new agent would agree to what the last wrote.
            catalog.consent.remember(catalog.consent.unagreed(launch))
            job = replace(job, options={**job.options, "trust_folder": False})
        catalog.consent.require_agreed(launch)
    pool = executor or ThreadPoolExecutor(concurrency, "acp-map")
    running: dict[Future[Outcome], int] = {}
    spent = sum(cap.spent(o.cost, o.tokens) for o in outcomes.values()) if cap else 0

    def results(unfinished: AcpError) -> Results:
        missing = Outcome(error=describe(unfinished))
        return Results(
            _result(text, outcomes.get(i, missing), returns) for i, text in enumerate(texts)
        )

    bar = tqdm(total=len(texts), initial=len(outcomes), disable=not progress, file=sys.stdout)
    try:
        while running or (todo and not (cap and spent >= cap.amount)):
            while todo and len(running) < concurrency and not (cap and spent >= cap.amount):
                index = todo.pop()
                running[pool.submit(run_item, job, index, texts[index])] = index
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                index = running.pop(future)
                outcome = outcomes[index] = _outcome(future)
                store.add(keys[index], outcome)
                spent += cap.spent(outcome.cost, outcome.tokens) if cap else 0
                bar.update()
    except KeyboardInterrupt:
        for future in running:
            future.cancel()
        interrupt = MapInterrupted(
            f"{len(outcomes)} of {len(texts)} items had finished. They are in this exception's "
            "`results`, which in a notebook is `sys.last_value.results`."
        )
        interrupt.results = results(AcpError("The job was interrupted before this item ended."))
        raise interrupt from None
    finally:
        bar.close()
        end_job(job)
        if executor is None:
            pool.shutdown(wait=False)
    found = results(BudgetError(f"The budget of {budget} was spent before this item began."))
    if failed := [each for each in found if each.error]:
        warnings.warn(
            f"{len(failed)} of {len(found)} prompts failed. The first: {failed[0].error}",
            stacklevel=3,
        )
    return found


def _checked(prompts: Iterable[str], concurrency: int) -> list[str]:
    if isinstance(prompts, str) or not isinstance(prompts, Iterable) or hasattr(prompts, "columns"):
        raise UsageError("prompts is a list of strings. For a frame, pass one column.")
    if concurrency < 1:
        raise UsageError("concurrency must be at least 1.")
    texts = list(prompts)
    for index, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            raise UsageError(f"Prompt {index} is {text!r}, which is not text. Nothing was sent.")
    return texts


def _keys(job: Job, texts: list[str], returns: Returns | None) -> list[str]:
    """Equal prompts are told apart, since someone who repeats one wants several answers."""
    settings = [job.options.get(name) for name in ("model", "effort", "mode", "system", "config")]
    shared = json.dumps(
        [job.agent, job.command, settings, returns and instruction(returns.schema)], default=str
    )
    seen: Counter[str] = Counter()
    keys = []
    for text in texts:
        seen[text] += 1
        keys.append(
            hashlib.sha256(json.dumps([shared, text, seen[text]]).encode()).hexdigest()[:32]
        )
    return keys


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # The executor's own trouble, such as a worker that died.
        return Outcome(error=describe(AcpError(f"The executor failed: {error!r}")))


def _result(prompt: str, outcome: Outcome, returns: Returns | None) -> Result:
    kept = ("text", "stop_reason", "seconds", "cost", "tokens")
    result = Result(prompt, **{name: getattr(outcome, name) for name in kept})
    result._masked, answer = outcome.masked_text, answer_in(outcome.reply)
    if outcome.error:
        result.error = revive(outcome.error)
    elif returns and (complaint := returns.complaint(answer)):
        result.error = AcpError(f"The checkpoint's answer no longer fits the type:\n{complaint}")
    else:
        result._value = returns.parse(answer) if returns else result.text
    return result


def _row(result: Result) -> dict[str, str]:
    return {
        "prompt": clipped(result.prompt, 60),
        "value": "" if result.error else clipped(result._masked or str(result.value), 80),
        "error": clipped(str(result.error or ""), 80),
    }
