"""All the checks on rows to train on, in the order in which each depends on the others."""

import dataclasses

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.checks.costs import odd_costs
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


def screened(table: LabelledRows, test: LabelledRows | None) -> LabelledRows:
    """The rows of both, with notes and warnings, and with a time or a group if they need one."""
    whole, roles = table.followed_by(test) if test else table, table.roles
    wants_random = not (roles.time or roles.group or test) and bool(
        {"time", "group"} & {*roles.unset}
    )
    entities = [] if roles.group else repeated_entities(whole, len(test) if test else 0)
    if test:
        check_test_file(whole, len(table), test.source)
    refuse_trial(whole)
    if roles.group:
        refuse_leaks(table, table.groups)
    elif roles.time or test or wants_random:
        # The user has chosen the split, and to remember an entity is no leak.
        own = repeated_entities(table) if test else entities
        refuse_leaks(table, table.with_role("group", own[0]).groups if own else None)
    else:
        whole, entities = _with_rule(table, entities)
    warnings = [
        *odd_costs(table.formulas, table.typical_costs),
        *later_date_warnings(whole),
        *identifier_warnings(table),
        *entity_warnings([] if "group" in roles.unset or wants_random else entities),
    ]
    return dataclasses.replace(whole, warnings=[*whole.warnings, *warnings])


def _with_rule(table: LabelledRows, entities: list[str]) -> tuple[LabelledRows, list[str]]:
    """With the time or the group that loses most, if any; and the entities that still flatter."""
    by_entity = clear_losses(table, "group", entities)
    # Entities come before leaks, which they resemble, and leaks before dates, which may be some.
    grouped = table.with_role("group", max(by_entity).column) if by_entity else table
    refuse_leaks(grouped, grouped.groups)
    dates = event_dates(table)
    by_date = clear_losses(table, "time", dates)
    if not by_entity and not by_date:
        listed = names.listing(dates, "or", most=4)
        note = (
            f"The rows are held out at random, as a trial by {listed} gave no clearly worse "
            "result. A small change over time would not show in that; give --time to see it."
        )
        return dataclasses.replace(table, notes=[*table.notes, *([note] if dates else [])]), []
    worst = max([*by_entity, *by_date])
    ruled = table.with_role(worst.role, worst.column)
    if worst.role == "time" and later_date_warnings(ruled):
        refuse_leaks(ruled, grouped.groups)
    notes = [
        f"The rows are held out by {worst.column!r}, as under --{worst.role}: quick trees did "
        f'clearly worse that way than at random. For a random split, give --{worst.role} "".'
    ]
    if worst.role == "group" and by_date:
        notes.append(
            f"They did so by {max(by_date).column!r} too. --group and --time can go together."
        )
    flattering = [trial.column for trial in sorted(by_entity, reverse=True)]
    ruled = dataclasses.replace(ruled, notes=[*table.notes, *notes])
    return ruled, flattering if worst.role == "time" else []
