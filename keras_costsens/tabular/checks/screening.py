"""All the checks on rows to train on, in the order in which each depends on the others."""

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.checks.cost_checks import check_costs, odd_costs
from keras_costsens.tabular.checks.entities import (
    entity_warnings,
    identifier_warnings,
    repeated_entities,
)
from keras_costsens.tabular.checks.leaking_columns import later_date_warnings, refuse_leaks
from keras_costsens.tabular.checks.overlap import check_test_file
from keras_costsens.tabular.checks.policy_column import refuse_trial, refuse_unnamed_policy
from keras_costsens.tabular.checks.split_trial import flattering_entities
from keras_costsens.tabular.checks.time_column import latest_date, refuse_day_numbers
from keras_costsens.tabular.problem.labelled_rows import LabelledRows


def screened(table: LabelledRows, test: LabelledRows | None, notes: Notes) -> LabelledRows:
    """The rows of both, with a time or a group if they need one."""
    whole = table.followed_by(test) if test else table
    problem = table.problem
    check_costs(whole)
    if test:
        check_test_file(whole, len(table), str(test.source))
    refuse_trial(whole)
    notes.warn(*odd_costs(table.costs, table.typical_costs))
    # A calibration can neither remember a customer nor find a leak.
    if not problem.probability:
        refuse_unnamed_policy(table)
        refuse_day_numbers(table)
        whole = _without_leaks(table, whole, notes)
    if problem.time is None and problem.group != "" and not test:
        whole = _by_date(whole, notes)
        if later_date_warnings(whole) and not problem.probability:
            refuse_leaks(whole, whole.units)
    notes.warn(*later_date_warnings(whole), *identifier_warnings(table))
    return whole


def _without_leaks(table: LabelledRows, whole: LabelledRows, notes: Notes) -> LabelledRows:
    """Entities are found first, since to remember one is no leak. `whole` has any test rows too."""
    problem, test_rows = table.problem, len(whole) - len(table)
    entities = [] if problem.group else repeated_entities(table)
    if problem.time is None and problem.group is None and not test_rows:
        table = _by_entity(table, entities, notes)
        refuse_leaks(table, table.units)
        return table
    refuse_leaks(table, (table.with_role("group", entities[0]) if entities else table).units)
    if problem.group is None and (problem.time or test_rows):
        notes.warn(*entity_warnings(repeated_entities(whole, test_rows) if test_rows else entities))
    return whole


def _by_entity(table: LabelledRows, entities: list[str], notes: Notes) -> LabelledRows:
    flattering = flattering_entities(table, entities)
    if not flattering:
        return table
    notes.note(
        f"The rows are held out by {flattering[0]!r}, as under `group`: in a trial, trees did "
        "clearly worse that way than at random. If new rows will have the same ones, give `time`, "
        "or for a random split `group=''`."
    )
    return table.with_role("group", flattering[0])


def _by_date(table: LabelledRows, notes: Notes) -> LabelledRows:
    """No trial could clear a date: a drift too slow to show in the table still flatters."""
    date = latest_date(table)
    if date is None:
        return table
    notes.note(
        f"The latest rows are held out, by {date!r}, since new rows will be later still. Name "
        "another column with `time`, or for a random split give `time=''`."
    )
    return table.with_role("time", date)
