"""One run in every project that has a knowledge base."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.errors import ForgeError, explain
from pipeline.extras.projects.listing import existing_bases, locate
from pipeline.run import RunOptions, RunReport, run
from pipeline.store.base import KnowledgeBase


@dataclass
class Updated:
    root: Path
    forge: Path
    report: RunReport = field(default_factory=RunReport)
    problems: list[str] = field(default_factory=list)
    failed: bool = False


def run_all(options: RunOptions) -> list[Updated]:
    results = [Updated(root, forge) for root, forge in existing_bases()]
    for result in results:
        with _noting_failure(result):
            base = KnowledgeBase(locate(result.root, result.forge))
            result.report, result.problems = run(base, options), base.problems
    # A later project may have shown a habit that an earlier one shares.
    for result in results[:-1] if any(result.report.sessions for result in results) else ():
        if not result.failed:
            with _noting_failure(result):
                again = run(KnowledgeBase(locate(result.root, result.forge)), RunOptions(options.selection))
                result.report.waiting = again.waiting
    return results


@contextmanager
def _noting_failure(result: Updated) -> Iterator[None]:
    """Whatever is wrong with one project, the others are still brought up to date."""
    try:
        yield
    except (ForgeError, OSError) as error:
        result.problems, result.failed = [explain(error)], True
    except Exception as error:
        result.problems, result.failed = [f"Unexpected {type(error).__name__}. Please report it."], True
