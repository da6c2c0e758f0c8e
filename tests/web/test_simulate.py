"""The Simulate section, as a person uses it."""

import json
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from service.domain.processes.model import Model
from service.domain.processes.simulation import simulate
from tests.web.actions import (
    CURL_WORDS,
    VALUES,
    await_address,
    choose_view,
    click,
    enter,
    open_model,
    problem,
    reply,
    rows_of,
    run_command,
    settled,
    visit,
    watch_plots,
)


def expect_equation(page, text):
    expect(page.locator("#equation")).to_have_text(text.replace("-", "\N{MINUS SIGN}"))


def test_a_slider_changes_the_model_and_not_the_innovations(page, server):
    def innovations(ar):
        return [now - ar * before for before, now in pairwise(reply(page)["paths"][0])]

    page.goto(f"{server}/#simulate")
    before = innovations(0.7)
    page.get_by_role("slider", name="AR 1").fill("1")
    expect_equation(page, "Y(t) = Y(t-1) + e(t)")
    expect(page.locator("#properties")).to_contain_text("Not stationary")
    assert innovations(1) == pytest.approx(before, abs=1e-9)
    choose_view(page, "Theory")
    assert not CURL_WORDS.search(page.locator("#simulate .notes").inner_text())
    click(page, "See its moments")
    assert [row["Variance"] for row in rows_of(page, "Moments")] == ["1", "10", "100"]


def test_the_equation_keeps_the_digits_that_matter_and_the_limits_are_explained(page, server):
    for model, equation, meaning in [
        ({"ar": [0.9996], "mean": 1234}, "Y(t) = 1234 + X(t), where X(t) = 0.9996 X(t-1) + e(t)", None),
        ({"ar": [1.004]}, "Y(t) = 1.004 Y(t-1) + e(t)", "An AR coefficient past 1 makes every shock grow"),
        ({"ar": [1]}, "Y(t) = Y(t-1) + e(t)", "An AR coefficient of 1 means that shocks never fade"),
        ({"ma": [1.2]}, "Y(t) = e(t) + 1.2 e(t-1)", "An MA coefficient past 1 does no harm"),
        ({"ar": [1 - 1e-8 / 3]}, "Y(t) = 0.999999997 Y(t-1) + e(t)", None),
        ({"mean": -1e8 / 3}, "Y(t) = -33333333 + e(t)", None),
        (
            {"d": 1, "seasonal": {"period": 12, "d": 1, "ma": [-0.5]}, "log": True, "sigma": 0.01},
            "ΔΔ₁₂[log Y(t)] = X(t), where X(t) = (1 - 0.5 B¹²) e(t), and B steps back by one",
            None,
        ),
    ]:
        open_model(page, server, model)
        expect_equation(page, equation)
        expect(page.locator("#meanings p")).to_contain_text([meaning] if meaning else [])


def test_the_state_outlives_a_reload_a_new_tab_and_a_visit_to_the_docs(page, server):
    page.goto(f"{server}/#simulate")
    page.get_by_label("Process").select_option("MA(1)")
    for label, value in (("MA 1, exact value", -0.4), ("Length", 500), ("Seed", 42)):
        enter(page, label, value)
    await_address(page, "42%7D")

    def check(tab):
        expect_equation(tab, "Y(t) = e(t) - 0.4 e(t-1)")
        expect(tab.get_by_label("MA 1, exact value")).to_have_value("-0.4")
        expect(tab.get_by_label("Seed")).to_have_value("42")
        assert reply(tab)["paths"] == simulate(Model(ma=[-0.4]), 500, seed=42).paths.tolist()

    page.reload()
    check(page)
    page.route("**/swagger-ui-bundle.js", lambda route: route.fulfill(body="SwaggerUIBundle = () => {}"))  # it is slow
    page.get_by_role("link", name="API").click()
    expect(page).to_have_title("Lagwise API")
    page.evaluate("history.back()")
    check(page)
    tab = page.context.new_page()
    tab.goto(page.url)
    check(tab)


def test_a_mangled_address_still_gives_a_page(page, server):
    for request in ("{", "null", "7", '{"model":7}', '{"model":{"ar":3,"cycles":[null,1],"seasonal":null}}'):
        visit(page, server, f"simulate?view=nothing&request={request}")
        page.get_by_label("Process").select_option("MA(1)")
        expect_equation(page, "Y(t) = e(t) + 0.8 e(t-1)")


def test_a_process_keeps_the_noise_and_its_name_follows_the_model(page, server):
    page.goto(f"{server}/#simulate")
    page.get_by_role("combobox", name="Noise").select_option("student_t")
    page.get_by_label("Process").select_option("White noise")
    expect(page.get_by_role("combobox", name="Noise")).to_have_value("student_t")
    click(page, "Add MA")
    expect(page.locator("#process :checked")).to_have_text("MA(1)")
    assert reply(page)["model"]["noise"] == {"type": "student_t", "df": 5}


def test_seasons_and_shocks(page, server):
    open_model(page, server, {})
    page.locator("#seasons summary").click()
    page.get_by_text("Shocks and events").click()
    for name in ("Add SAR", "Add Cycle", "Add Shock", "Add Level shift"):
        click(page, name)
    for label, value in (("Season length", 4), ("Shock 1 time", 9), ("SAR 1, exact value", 0.5)):
        enter(page, label, value)
    expect_equation(
        page, "Y(t) = cycles(t) + shifts(t) + X(t), where (1 - 0.5 B⁴) X(t) = e(t), and B steps back by one"
    )
    shocked = np.array(reply(page)["paths"][0])
    with page.expect_response("**/v1/simulate*"):
        click(page, "Remove Shock")
    expect(page.get_by_role("button", name="Add Shock")).to_be_focused()
    effect = shocked - reply(page)["paths"][0]
    assert effect[7:13] / effect[8] == pytest.approx([0, 1, 0, 0, 0, 0.5])


def test_an_error_names_its_field_and_hides_what_is_stale(page, server):
    open_model(page, server, {"noise": {"type": "binary"}})
    settled(page)
    enter(page, "Probability", 2)
    expect(problem(page)).to_have_text("Probability should be less than 1.")
    expect(page.get_by_label("Probability")).to_have_attribute("aria-invalid", "true")
    for stale in ("#equation", "#properties", "#simulate .plot"):
        expect(page.locator(stale)).to_be_hidden()
    enter(page, "Probability", 0.2)
    enter(page, "Length", 10**8)
    expect(problem(page)).to_contain_text("5,000,000")
    assert not CURL_WORDS.search(problem(page).inner_text())
    expect(page.locator("#equation")).to_be_visible()


def test_omega_sets_the_size_of_a_fitted_garch_model(page, server):
    fitted = {"sigma": 2, "noise": {"type": "garch", "omega": 0.4, "alpha": 0.1, "beta": 0.8}}
    open_model(page, server, fitted)
    before = np.array(reply(page)["paths"])
    assert before == pytest.approx(simulate(Model(**fitted), 300, seed=1).paths)
    enter(page, "Omega", 1.6)
    expect(page.locator("#properties")).to_contain_text("Variance 16")
    assert reply(page)["paths"] == pytest.approx(2 * before)


def test_a_trends_sample_acf_is_about_its_line(page, server):
    shown = watch_plots(page)
    page.goto(f"{server}/#simulate")
    page.get_by_label("Process").select_option("Linear trend plus noise")
    expect_equation(page, "Y(t) = 2 + 0.02 t + e(t)")
    assert b"ACF about the trend" in shown()


def test_a_dropped_file_goes_on_to_its_fitted_model(page, server, tmp_path):
    shown = watch_plots(page)
    page.goto(server)
    dropped = page.evaluate_handle(
        "(text) => { const drag = new DataTransfer(); drag.items.add(new File([text], 'a.json')); return drag; }",
        json.dumps(VALUES),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    (tmp_path / "a.json").write_text(json.dumps(VALUES))
    fitted = reply(page, tmp_path)["model"]
    click(page, "Simulate this model")
    expect(page.locator("#equation")).to_be_visible()
    assert run_command(page, tmp_path) == shown()
    assert reply(page)["model"] == fitted


def test_each_process_is_recognised_from_its_own_path(page, server, client):
    page.goto(f"{server}/#simulate")
    presets = page.evaluate("import('./static/simulate/presets.js').then((module) => module.PRESETS)")
    for title, model in presets.items():
        simulated = client.post("/v1/simulate", json={"model": model, "n": 300, "seed": 1}).json()
        assert client.post("/v1/diagnose", json=simulated["paths"][0]).json()["name"] == simulated["name"], title
    page.get_by_label("Process").select_option("Random walk with drift")
    click(page, "Analyse this path")
    expect(page.locator("#verdict-name")).to_have_text("Random walk with drift")
