"""A tree or rule list as one SELECT statement, which gives the same answers as `predict`."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from orebody.export.sql_conditions import ALIAS, DIALECTS, Dialect
from orebody.runtime.errors import InputError, check_choice
from orebody.trees.models.rules import Rule
from orebody.trees.structures.partition import once_each

_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}
_NAME_PART = r'"(?:[^"]|"")+"|[^."]+'


def to_sql(model: Any, dialect: str, table: str, prefix: str = "") -> str:
    """The query that adds a fitted model's answers to the rows of a table."""
    spelled = re.sub("[ _-]", "", str(dialect).lower())
    spelled = _OTHER_NAMES.get(spelled, spelled)
    check_choice("dialect", spelled, DIALECTS)
    database = DIALECTS[spelled]
    _check_column_names(model, database)
    cases, rules = _Cases(database), list(model.rules())
    if rules[-1].conditions and hasattr(model, "default_rule_"):
        rules.append(model.default_rule_)
    source = _table_name(table, database)
    if len(model.voters_) == 1:
        return _select(_leaf_answers(model, rules, cases), source, database, prefix)
    votes = {f"votes_{label}": _votes_for(label, rules, cases) for label in model.classes_.tolist()}
    if len({name.casefold() for name in votes}) < len(votes):
        votes = {f"votes_{position}": one for position, one in enumerate(votes.values())}
    counted = [f"{ALIAS}.{database.identifier(prefix + name)}" for name in votes]
    inner = f"(\n{_select(votes, source, database, prefix)}\n)"
    return _select(_voted_answers(model, counted, database), inner, database, prefix)


class _Cases:
    """Writes rules as flat CASE expressions, since databases limit how deep those may nest."""

    def __init__(self, database: Dialect) -> None:
        self.database = database
        self._test = once_each(database.condition)

    def first_met(self, rules: Sequence[Rule], result: Callable[[Rule], str]) -> str:
        """The result of a row's rule. Every row has one, so the last needs no test."""
        return self.choice(rules[:-1], result, result(rules[-1]))

    def choice(self, rules: Sequence[Rule], result: Callable[[Rule], str], otherwise: str) -> str:
        tests = (" AND ".join(map(self._test, rule.conditions)) or "1 = 1" for rule in rules)
        return _case(zip(tests, map(result, rules), strict=True), otherwise)


def _leaf_answers(model: Any, rules: list[Rule], cases: _Cases) -> dict[str, str]:
    database = cases.database

    def number(of_rule: Callable[[Rule], Any]) -> str:
        case = cases.first_met(rules, lambda rule: database.double(of_rule(rule)))
        return database.cast(case, "DOUBLE")

    if not hasattr(model, "classes_"):
        return {"prediction": number(lambda rule: rule.prediction)}
    answers = {
        "prediction": cases.first_met(rules, lambda rule: database.label(rule.prediction)),
        "probability": number(lambda rule: rule.probability),
    }
    if model.positive_ is not None:
        position = model.classes_.tolist().index(model.positive_)
        answers[f"probability_{model.positive_}"] = number(lambda rule: rule.values[position])
    return answers


def _votes_for(label: Any, rules: list[Rule], cases: _Cases) -> str:
    """The sum of a class's votes. The leaves of a tree exclude each other, so the rest can go."""
    by_tree = groupby((rule for rule in rules if rule.prediction == label), lambda rule: rule.tree)
    terms = [cases.choice(list(own), lambda rule: str(rule.vote), "0") for _, own in by_tree]
    return " + ".join(terms) or "0"


def _voted_answers(model: Any, votes: list[str], database: Dialect) -> dict[str, str]:
    """The answers of a boosted model, from the columns that hold each class's votes."""
    classes = model.classes_.tolist()
    labels = list(map(database.label, classes))

    def share(amount: str) -> str:
        return f"{database.cast(amount, 'DOUBLE')} / ({' + '.join(votes)})"

    positive = None if model.positive_ is None else classes.index(model.positive_)
    by_cutoff = model.cutoff_ is not None and len(classes) > 1
    rivals = [one for one in range(len(classes)) if not (by_cutoff and one == positive)]
    most = ", ".join(votes[one] for one in rivals)
    if len(rivals) > 1:
        most = f"{'MAX' if database.name == 'sqlite' else 'GREATEST'}({most})"
    winners = [(f"{votes[one]} = {most}", labels[one]) for one in rivals[:-1]]
    probability, extra = share(most), {}
    if positive is not None:
        chance = extra[f"probability_{model.positive_}"] = share(votes[positive])
        if by_cutoff:
            reached = f"{chance} >= {database.double(model.cutoff_)}"
            winners.insert(0, (reached, labels[positive]))
            probability = _case([(reached, chance)], probability)
    return {"prediction": _case(winners, labels[rivals[-1]]), "probability": probability} | extra


def _case(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    lines = "".join(f"    WHEN {test} THEN {result}\n" for test, result in branches)
    return f"CASE\n{lines}    ELSE {otherwise}\n  END" if lines else otherwise


def _select(added: dict[str, str], source: str, database: Dialect, prefix: str) -> str:
    columns = (f"{value} AS {database.identifier(prefix + name)}" for name, value in added.items())
    return ",\n  ".join(["SELECT *", *columns]) + f"\nFROM {source} AS {ALIAS}"


def _table_name(table: str, database: Dialect) -> str:
    """A name such as sales.customers, quoted. A part that holds a dot comes in double quotes."""
    if not (isinstance(table, str) and re.fullmatch(rf"({_NAME_PART})(\.({_NAME_PART}))*", table)):
        raise InputError(
            f"table must be a name such as customers or shop.customers, not {table!r}."
        )
    parts = (
        part[1:-1].replace('""', '"') if part.startswith('"') else part
        for part in re.findall(_NAME_PART, table)
    )
    return ".".join(map(database.identifier, parts))


def _check_column_names(model: Any, database: Dialect) -> None:
    """Only PostgreSQL tells names apart by their letter case, and then only by 63 bytes."""

    def as_seen(name: str) -> bytes:
        return name.encode()[:63] if database.name == "postgres" else name.encode().lower()

    first_seen = {as_seen(name): name for name in model.used_columns_}
    for name in model.table_.names:
        if (twin := first_seen.get(as_seen(name), name)) != name:
            raise database.refusal(f'"{name}" and "{twin}" as different columns')
