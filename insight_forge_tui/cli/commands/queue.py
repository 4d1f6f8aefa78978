import click

from insight_forge_tui.cli.listing import backtest_json, lesson_json, say_lesson_line
from insight_forge_tui.cli.offering import end_with_offer
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say_json, warn
from pipeline.run import update_habits
from pipeline.stages.review.queue import second_tier, short_queue, undecided
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural


@click.command("queue")
@click.option("--all", "everything", is_flag=True, help="Also the weak, the snoozed and the already written down.")
@click.option("--unsure", is_flag=True, help="Also the lessons that a model was less certain of.")
@json_option
@with_base
def command(base: KnowledgeBase, everything: bool, unsure: bool, as_json: bool) -> None:
    """List the undecided lessons, best first.

    \b
    Examples:
      insight-forge queue
      insight-forge queue --all --json
    """
    update_habits(base)
    lessons = (undecided if everything else short_queue)(base.state, base.author)
    second = second_tier(base.state, base.author)
    if unsure and not everything:
        lessons += second
    if as_json:
        from pipeline.stages.audit.activity import Activity
        from pipeline.stages.audit.backtest import backtest
        from pipeline.stages.guards.syntax import fields_of

        activity = Activity(base)
        tiers = {lesson.id: 1 for lesson in short_queue(base.state, base.author)} | {o.id: 2 for o in second}
        checks = {lesson.id: check for lesson in lessons if (check := activity.check_of(lesson))}
        say_json(
            [
                lesson_json(lesson)
                | {"tier": tiers.get(lesson.id), "backtest": backtest_json(backtest(lesson, activity))}
                | {"guard": fields_of(checks[lesson.id]) if lesson.id in checks else None}
                for lesson in lessons
            ]
        )
    else:
        for lesson in lessons:
            say_lesson_line(lesson)
        if second and not (everything or unsure):
            warn(f"{plural(len(second), 'less certain lesson')} from the model: insight-forge queue --unsure")
        elif not lessons:
            unread = "Nothing has been read yet. Start with `insight-forge run`."
            warn("Nothing to review." if base.state.seq else unread)
    end_with_offer(base)
