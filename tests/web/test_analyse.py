"""The Analyse section, as a person uses it."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.web.actions import (
    CURL_WORDS,
    VALUES,
    await_address,
    choose_view,
    click,
    download,
    enter,
    finished,
    not_in_firefox,
    number,
    paste,
    problem,
    reply,
    rows_of,
    run_command,
    settled,
    upload,
    visit,
    watch_plots,
)

FEW = [round(value, 2) for value in VALUES[:24]]
WITH_COMMAS = [f"{value:.2f}".replace(".", ",") for value in FEW]
COLUMN = "\n".join(map(str, VALUES))


def test_each_example_teaches_its_lesson(page, server):
    page.goto(server)
    lessons = {
        "Monthly orders": ("#verdict", "season"),
        "An incident": ("#analyse .tables", "(?s)(?=.*Level shift)(?=.*Spike)"),
        "Two prices": ("#analyse .tables", "'crude' leads 'petrol' by 2 steps"),
        "A cycle in noise": ("#verdict-name", r"AR\(2\)"),
        "Random walk": ("#verdict-name", "^Random walk$"),
        "Returns": ("#verdict-name", "Weak white noise"),
        "Short memory": ("#verdict-name", r"MA\(2\)"),
        "White noise": ("#verdict-name", "^White noise$"),
    }
    expect(page.locator("#gallery strong")).to_have_text(list(lessons))
    for title, (place, lesson) in lessons.items():
        page.get_by_label("Or pick an example").select_option(label=title)
        settled(page)
        assert re.search(lesson, page.locator(place).inner_text()), title
        assert not CURL_WORDS.search(page.locator("#verdict").inner_text())


@not_in_firefox
def test_every_view_is_in_plain_words_and_its_command_reproduces_it(page, server, tmp_path):
    shown = watch_plots(page)
    page.goto(f"{server}/#analyse?example=prices")
    click(page, "Add log")
    for title in settled(page).locator(".tabs label").all_inner_texts():
        results = choose_view(page, title)
        assert b"after log" in shown()
        assert run_command(page, tmp_path) == shown()
        assert not CURL_WORDS.search(" ".join(results.locator(".notes, .tables").all_inner_texts())), title
    assert run_command(page, tmp_path, "csv") == download(page, "CSV")


@not_in_firefox
def test_the_service_reads_what_is_pasted(page, server, tmp_path):
    page.goto(server)
    for text, values in [
        (", ".join(map(str, FEW)), FEW),
        (" ".join(map(str, FEW)), FEW),
        ("; ".join(WITH_COMMAS), FEW),
        ("\n".join(["Umsatz, EUR", *WITH_COMMAS]), FEW),
        ("\t".join(map(str, [*FEW[:5], "", *FEW[5:]])), [*FEW[:5], None, *FEW[5:]]),
        (",\n".join(", ".join(map(str, FEW[start : start + 7])) for start in range(0, 24, 7)), FEW),
        ("year\tit's\n" + "".join(f"{1800 + t}\t{value}\n" for t, value in enumerate(FEW)), FEW),
    ]:
        paste(page, text)
        if choose_view(page, "Series").locator(".save-data").is_visible():
            (tmp_path / "pasted.txt").write_bytes(download(page, "pasted.txt"))
        assert reply(page, tmp_path)["series"] == values, text
        assert not CURL_WORDS.search(" ".join(choose_view(page, "Evidence").locator(".notes").all_inner_texts()))
    paste(page, "hello")
    expect(problem(page)).to_have_text("The data is one line, and 'hello' is not a list of numbers.")
    expect(page.get_by_label("Column name")).to_be_hidden()


def test_the_first_series_shown_is_the_one_meant(page, server):
    page.goto(server)
    years = "".join(f"{2000 + year},{','.join(map(str, VALUES[12 * year : 12 * year + 12]))}\n" for year in range(10))
    upload(page, "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n" + years)
    expect(settled(page).locator("#verdict-source")).to_contain_text("120 values")
    upload(page, "store,sales,cost\n" + "".join(f"7,{value},{value % 1:.2f}\n" for value in VALUES))
    expect(page.locator("#column")).to_have_value("sales")


def test_awkward_names_stay_text_on_the_page_and_in_the_shell(page, server, tmp_path):
    name, other = "<img src=x> it's $(echo no) `a` & 50%+#", "Price, EUR"
    file = tmp_path / "it's $HOME; a,b.csv"
    file.write_text(f'"{other}","{name}"\n' + "".join(f"{t * 7 % 11},{value}\n" for t, value in enumerate(VALUES)))
    page.goto(server)
    page.locator("#file").set_input_files(file)
    page.locator("#column").select_option(name)
    expect(choose_view(page, "Regression").locator("#verdict-source")).to_contain_text(name)
    assert page.locator("img[src=x]").count() == 0
    answer = reply(page, tmp_path)
    assert (answer["data"]["column"], answer["rows"][1]["name"]) == (name, other)


def test_regression_and_durbin_watson_on_chosen_regressors(page, server):
    y, unrelated, x = np.array(VALUES[:180]).reshape(3, 60)
    paste_rows = "".join(f"{a + 2 * c:.3f},{b},{c}\n" for a, b, c in zip(y, unrelated, x, strict=True))
    slope, intercept = np.polyfit(x, y + 2 * x, 1)
    errors = y + 2 * x - intercept - slope * x

    def regress_on_x(title):
        choose_view(page, title)
        page.get_by_role("checkbox", name="unrelated").uncheck()
        page.get_by_role("checkbox", name="x", exact=True).check()

    page.goto(server)
    paste(page, "y,unrelated,x\n" + paste_rows)
    regress_on_x("Durbin-Watson")
    statistic = number(rows_of(page, "Tests")[0]["Statistic"])
    assert statistic == pytest.approx(np.sum(np.diff(errors) ** 2) / np.sum(errors**2), rel=1e-3)
    regress_on_x("Regression")
    estimates = {row["Name"]: number(row["Estimate"]) for row in rows_of(page, "Coefficients")}
    assert estimates == pytest.approx({"intercept": intercept, "x": slope}, rel=1e-3)
    page.locator("#analyse .notes button").click()  # the advice for autocorrelated errors
    expect(page.get_by_role("combobox", name="Errors")).to_have_value("ar1")
    assert reply(page)["errors"] == "ar1"


def test_q_and_its_robust_twin_are_shown_and_lags_stay_with_their_file(page, server):
    page.goto(server)
    paste(page, COLUMN)
    choose_view(page, "Ljung-Box")
    enter(page, "Lags", 150)
    answer, tests = reply(page), {row["Test"]: number(row["Statistic"]) for row in rows_of(page, "Tests")}
    expected = {"Ljung-Box Q": answer["statistic"], "Ljung-Box Q, robust": answer["robust"]["statistic"]}
    assert (answer["lags"], tests) == (150, pytest.approx(expected, rel=1e-3))
    enter(page, "Lags", 500)
    expect(problem(page)).to_contain_text("Lags: ")
    expect(page.locator("#verdict")).to_be_visible()
    paste(page, "\n".join(map(str, FEW)))
    expect(settled(page).get_by_label("Lags")).to_have_value("")


def test_the_forecast_has_distinct_limits_a_backtest_and_the_verdicts_model(page, server):
    page.goto(server)
    paste(page, "\n".join(f"{123_000 + value / 1000:.6f}" for value in VALUES[:130]))
    verdict = reply(page)
    page.locator("#verdict-actions button").first.click()  # its advice
    expect(page.get_by_role("radio", name="Forecast")).to_be_checked()
    enter(page, "Steps ahead", 3)
    rows = rows_of(page, "Forecast")
    assert len(rows) == 3
    assert all(number(row["Lower"]) < number(row["Mean"]) < number(row["Upper"]) for row in rows)
    assert len(rows_of(page, "Backtest")) == 2
    assert [row["Name"] for row in rows_of(page, "Models") if row["The verdict's"] == "yes"] == [verdict["name"]]
    choose_view(page, "Model")
    assert reply(page)["model"] == verdict["model"]


def test_a_series_too_short_to_backtest_still_has_its_forecast(page, server):
    page.goto(server)
    paste(page, "\n".join(map(str, FEW[:9])))
    expect(choose_view(page, "Forecast").get_by_label("Backtests")).to_have_value("0")


def test_a_view_of_two_series_says_when_there_is_only_one(page, server):
    page.goto(f"{server}/#analyse?example=noise&view=ccf")
    expect(problem(page)).to_contain_text("needs a second series")
    visit(page, server, "analyse?example=prices&view=cointegration")
    expect(page.get_by_role("checkbox", name="crude")).to_be_checked()
    assert rows_of(page, "Tests")[0]["Test"] == "Engle-Granger"


def test_a_refusal_hides_the_old_verdict_and_can_be_undone(page, server):
    page.goto(server)
    click(page, "White noise")
    settled(page)
    click(page, "Add log")
    expect(problem(page)).to_contain_text("positive values")
    expect(page.locator("#analyse .plot")).to_be_hidden()
    expect(page.locator("#verdict")).to_be_hidden()
    click(page, "Remove log")
    expect(settled(page).locator("#verdict")).to_be_visible()


def test_a_refusals_advice_is_a_button(page, server):
    page.goto(server)
    paste(page, "\n".join("NA" if t == 9 else str(value) for t, value in enumerate(FEW)))
    page.get_by_text("Seasons, steps and gaps").click()
    page.get_by_label("Missing values").select_option("error")
    expect(problem(page)).to_be_visible()
    assert not CURL_WORDS.search(problem(page).inner_text())
    page.locator("#analyse .problem button").click()
    assert reply(page)["data"]["n"] == len(FEW) - 1
    expect(page.get_by_label("Missing values")).not_to_have_value("error")


def test_stop_hides_the_old_verdict_and_the_focus_follows(page, server):
    page.goto(server)
    paste(page, COLUMN)
    settled(page)
    page.route("**/v1/diagnose*", lambda _: None)  # never answered
    click(page, "Add abs")
    expect(page.get_by_role("status")).to_have_text("Testing and fitting…")
    page.get_by_role("button", name="Stop").press("Enter")
    expect(problem(page)).to_have_text("Stopped before it finished.")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.get_by_role("button", name="Try again")).to_be_focused()
    page.unroute_all()
    page.keyboard.press("Enter")
    expect(settled(page)).to_be_focused()
    expect(page.locator("#verdict")).to_be_visible()


def test_the_choices_outlive_a_reload_and_the_data_stays_out_of_the_address(page, server):
    page.goto(server)
    for bring in (paste, upload):
        bring(page, COLUMN)
        click(page, "Add diff:k")
        choose_view(page, "ACF")
        enter(page, "Lags", 7)
        await_address(page, "transform=diff:12&view=acf&lags=7")
        assert str(VALUES[0]) not in page.url
        page.reload()
        if bring is upload:
            expect(page.locator("#reopen")).to_contain_text("Choose data.csv again")
            upload(page, COLUMN)
        assert len(rows_of(page, "By lag")) == 7
        expect(finished(page).locator("#verdict-source")).to_contain_text("diff:12")
