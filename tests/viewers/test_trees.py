import numpy as np
import polars as pl
import pytest

import orebody as ob
from orebody.runtime.errors import percent
from orebody.trees.models.text import word_number


@pytest.fixture(scope="module")
def X(customers):
    return customers.drop("customer", "response")


@pytest.fixture(scope="module")
def y(customers):
    return customers["response"]


@pytest.fixture(scope="module")
def tree(X, y):
    return ob.CARTClassifier(ccp_alpha=0, max_depth=5).fit(X, y)


@pytest.fixture(scope="module")
def evaluation(tree, X, y):
    return ob.evaluate(tree, X, y, cv=3)


def answer_as(page, model, row):
    """Answer each question as a row would, and return the verdict."""
    names = {name: value for name, value in row.items() if value is not None}
    while (headline := page.panel.locator(".headline").inner_text()).startswith("What is"):
        column = headline.removeprefix("What is ").removesuffix("?")
        options = page.panel.locator(".answers button, .stage option").all_inner_texts()
        true = [one for one in options[:-1] if column in names and is_true(one, column, names)]
        answer = true[0] if true else options[-1]
        if page.control("Answer").count():
            page.choose("Answer", answer)
            answer = "Next"
        page.press(answer)
    return page.panel.locator(".stage").inner_text()


def is_true(option, column, names):
    value, test = names[column], option.removesuffix(" or missing")
    if isinstance(value, bool):
        return test.endswith(str(value).lower())
    if isinstance(value, str):
        return (value in test.removeprefix(column)) != ("≠" in test or " not in " in test)
    return eval(test.replace("≤", "<=").replace(" = ", " == "), {}, names)


def test_tree_opens_to_a_depth_and_a_leaf_gives_its_rule(view, tree):
    page = view(tree).tab("Tree")
    page.slide("Depth shown", -1)
    assert page.panel.locator(".node").count() == len(tree.nodes())
    assert page.n_overlapping(".node") == 0
    rule = tree.rules()[-1]
    page.panel.locator(".node").last.click()
    detail = page.panel.locator("aside").inner_text()
    assert f"Leaf {rule.node}\n\n{rule.condition}\n" in detail
    assert f"{rule.count:,.0f} ({percent(rule.coverage)} of all)" in detail
    page.control("Collapse All rows").press("Enter")
    assert page.panel.locator(".node").count() == 1


def test_tree_is_shaded_by_the_chosen_class(view, tree):
    page = view(tree).tab("Tree")
    page.slide("Depth shown", 1)
    for place, label in enumerate(tree.classes_):
        page.choose("Shade by", label)
        tints = page.panel.locator(".tint").all()
        shades = [float(tint.get_attribute("fill-opacity")) for tint in tints]
        assert np.argsort(shades).tolist() == np.argsort(tree.tree_.values[:3, place]).tolist()


def test_drill_through_gives_the_rows_of_a_node(view, tree, customers):
    page = view(tree, data=customers, drill_through=True).tab("Tree")
    page.panel.locator(".node").nth(1).click()
    at_node = tree.tree_.reaching(tree.table_.encode(customers), 1)
    assert [row["customer"] for row in page.csv()] == list(customers["customer"].filter(at_node))


def test_rules_are_those_of_the_library(view, tree):
    page = view(tree).tab("Rules")
    page.choose("Predicts", "yes")
    expected = tree.rules().filter("prediction = 'yes'")
    assert {row["If"]: float(row["Accuracy"]) for row in page.csv()} == pytest.approx(
        {rule.condition: rule.accuracy for rule in expected}
    )


@pytest.mark.parametrize("learner", ["tree", "boosted", "boosted with a cut-off", "list"])
def test_a_case_gets_the_answer_of_predict(view, tree, X, y, learner):
    model = tree
    if learner != "tree":
        model = (ob.PrismClassifier() if learner == "list" else ob.C50Classifier(trials=4)).fit(
            X, y
        )
    if learner.endswith("cut-off"):
        model.set_positive("yes", 0.2)
    page = view(model).tab("Try a case")
    explained = model.explain(X)
    unsure = int(explained["probability"].arg_min())
    with_gap = X.filter(pl.col("income").is_null()).vstack(X).head(1)
    for case in (X[unsure], with_gap):
        prediction, probability, _ = model.explain(case).row(0)
        verdict = answer_as(page, model, case.row(0, named=True))
        assert f"response = {prediction}\n\nWith a probability of {percent(probability)}" in verdict
        page.press("Start again")


def test_a_boosted_model_shows_the_chosen_tree(view, X, y):
    model = ob.C50Classifier(trials=4).fit(X, y)
    page = view(model).tab("Tree")
    page.choose("Tree", "Tree 2")
    assert page.status.endswith(f"of {len(model.nodes(2))} nodes")


def test_network_ends_with_the_strongest_input(view, tree):
    page = view(tree).tab("Dependency network")
    assert page.panel.locator(".link").count() == len(tree.used_columns_)
    page.slide("Strongest links", 0)
    best = tree.feature_importances_.argmax()
    expected = (
        f"{tree.feature_names_in_[best]}\nImportance {percent(tree.feature_importances_[best])}"
    )
    assert page.tip(page.panel.locator(".link")) == expected


def test_accuracy_shows_the_held_out_figures(view, tree, evaluation):
    page = view(tree, evaluation=evaluation)
    assert evaluation.sentences()[0] in page.text
    page.tab("Accuracy")
    assert page.cells(".confusion")[2:] == [
        list(map(str, row)) for row in evaluation.confusion.rows()
    ]
    page.choose("Gains and lift for", "no")
    heading, reached, _ = page.tip_at(page.control("gains"), 0.5).split("\n")
    share = int(heading.removeprefix("The first ").split("%")[0])
    assert percent(evaluation.gains(100, positive="no")["gain"][share - 1]) in reached
    error = evaluation.error_by_size["held_out_error"][0]
    assert f"Held-out rows: {percent(error)}" in page.tip_at(
        page.control("error against size"), 0.01
    )


def test_the_population_starts_as_all_the_rows(view, tree, X, y):
    page = view(tree, evaluation=ob.evaluate(tree, X, y, test_size=0.3)).tab("Profit")
    assert page.control("Population").input_value() == "1000"


@pytest.mark.parametrize("terms", [(15, 3, 0, 1000), (12, 2.5, 900, 50_000), (9, 7, 0, 300)])
def test_profit_follows_the_typed_terms(view, tree, evaluation, terms):
    page = view(tree, evaluation=evaluation).tab("Profit")
    labels = ["Gain per response", "Cost per contact", "Fixed cost", "Population"]
    for label, value in zip(labels, terms, strict=True):
        page.control(label).fill(str(value))
    best = evaluation.profit(*terms[:2], fixed_cost=terms[2], population=terms[3])
    shown = page.panel.locator(".figure").all_inner_texts()
    assert shown[1] == (f"{best.cutoff:.15g}" if best.contacted else "None")
    amounts = [float(text.replace(",", "")) for text in (shown[0], *shown[2:])]
    assert amounts == pytest.approx([best.profit, best.contacted, best.responses], abs=0.5)
    page.control("Population").fill("-1")
    assert "Fill in each box" in page.text


def test_regression_shows_means_and_predicted_against_actual(view, X):
    inputs, target = X.drop("visits"), X["visits"]
    model = ob.CARTRegressor().fit(inputs, target)
    evaluation = ob.evaluate(model, inputs, target, cv=2)
    page = view(model, evaluation=evaluation).tab("Tree")
    assert "Profit" not in page.tabs
    assert f"Mean\n{word_number(target.mean())}" in page.text
    page.tab("Accuracy")
    squares = page.control("predicted against actual").locator("g > rect[opacity]:not([rx])")
    assert squares.count() == evaluation.predicted_against_actual.height
    assert f"{model.get_n_leaves()} leaves" in page.control("pruning").text_content()


def test_a_huge_tree_is_cut_to_its_heaviest_nodes_and_says_so(view):
    random = np.random.default_rng(0)
    X = random.random((40_000, 8))
    model = ob.CARTClassifier(ccp_alpha=0).fit(X, random.integers(2, size=len(X)))
    page = view(model, data=X, drill_through=True)
    assert page.path.stat().st_size < 5_000_000
    assert f"of the {len(model.nodes()):,} nodes" in page.text
    assert "This page holds 3,000 of the 40,000 rows" in page.tab("Tree").text


def test_an_evaluation_of_something_else_is_refused(tree, X, tmp_path):
    other = ob.evaluate(ob.CARTClassifier(ccp_alpha=0), X.drop("home"), X["home"], cv=2)
    with pytest.raises(ob.InputError, match="of home, which this model does not predict"):
        tree.report(tmp_path / "tree.html", evaluation=other)
