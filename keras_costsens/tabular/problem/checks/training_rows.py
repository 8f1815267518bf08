"""All the checks on rows to train on, in the order in which each depends on the others."""

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.checks.costs import check_costs, odd_costs
from keras_costsens.tabular.problem.checks.entities import (
    entity_warnings,
    event_dates,
    identifier_warnings,
    repeated_entities,
)
from keras_costsens.tabular.problem.checks.leakage import later_date_warnings, refuse_leaks
from keras_costsens.tabular.problem.checks.policy import refuse_trial
from keras_costsens.tabular.problem.checks.seen_rows import check_test_file
from keras_costsens.tabular.problem.checks.split_trial import clear_losses
from keras_costsens.tabular.problem.rows import LabelledRows


def screened(table: LabelledRows, test: LabelledRows | None, notes: Notes) -> LabelledRows:
    """The rows of both, with a time or a group if they need one."""
    whole = table.followed_by(test) if test else table
    problem = table.problem
    check_costs(whole)
    if test:
        check_test_file(whole, len(table), str(test.source))
    refuse_trial(whole)
    notes.warn(*odd_costs(table.costs, table.typical_costs))
    if problem.probability:  # a calibration can neither remember a customer nor find a leak
        return whole
    wants_random = "" in (problem.time, problem.group) and not (
        problem.time or problem.group or test
    )
    entities = [] if problem.group else repeated_entities(whole, len(test) if test else 0)
    if problem.group:
        refuse_leaks(table, table.groups)
    elif problem.time or test or wants_random:
        # The user has chosen the split, and to remember an entity is no leak.
        own = repeated_entities(table) if test else entities
        refuse_leaks(table, table.with_role("group", own[0]).groups if own else None)
    else:
        whole, entities = _with_rule(table, entities, notes)
    notes.warn(*later_date_warnings(whole), *identifier_warnings(table))
    if problem.group != "" and not wants_random:
        notes.warn(*entity_warnings(entities))
    return whole


def _with_rule(
    table: LabelledRows, entities: list[str], notes: Notes
) -> tuple[LabelledRows, list[str]]:
    """With the time or the group that loses most, if any; and the entities that still flatter."""
    by_entity = clear_losses(table, "group", entities)
    # Entities come before leaks, which they resemble, and leaks before dates, which may be some.
    grouped = table.with_role("group", max(by_entity).column) if by_entity else table
    refuse_leaks(grouped, grouped.groups)
    dates = event_dates(table)
    by_date = clear_losses(table, "time", dates)
    if not by_entity and not by_date:
        if dates:
            notes.note(
                f"The rows are held out at random, as a trial by {names.listing(dates, 'or', 4)} "
                "gave no clearly worse result. A small change over time would not show in that; "
                "give `time` to see it."
            )
        return table, []
    worst = max([*by_entity, *by_date])
    ruled = table.with_role(worst.role, worst.column)
    if worst.role == "time" and later_date_warnings(ruled):
        refuse_leaks(ruled, grouped.groups)
    notes.note(
        f"The rows are held out by {worst.column!r}, as under `{worst.role}`: quick trees did "
        f"clearly worse that way than at random. For a random split, give `{worst.role}=''`."
    )
    if worst.role == "group" and by_date:
        notes.note(
            f"They did so by {max(by_date).column!r} too. `group` and `time` can go together."
        )
    flattering = [trial.column for trial in sorted(by_entity, reverse=True)]
    return ruled, flattering if worst.role == "time" else []
