"""The page, driven in a real Chromium."""

import json
from contextlib import ExitStack
from urllib.parse import urlencode
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import qpsvm
from qpsvm.live.own_solver import OwnSolver
from qpsvm.live.session import Session
from tests.live.asking import TEXTBOOK
from verification.browser import LAPTOP, centre, press, serving, settle

pytestmark = pytest.mark.slow(keep=0)

expect.set_options(timeout=60_000)


def session_on(X, y, form="hard"):
    form = qpsvm.formulation(form)
    return Session.of(form.dataset(X, y), form)


@pytest.fixture
def visit(browser):
    """Open a page on a session of its own. No script may fail, and no other host be asked."""
    complaints = []
    with ExitStack() as stack:

        def opened(session=None, fragment="", **device):
            server = stack.enter_context(serving(session or Session.of(None, None)))
            context = stack.enter_context(browser.new_context(**{"viewport": LAPTOP} | device))
            context.set_default_timeout(60_000)
            page = context.new_page()
            page.on("pageerror", complaints.append)
            own = (server.address, "blob:")
            page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent))
            page.goto(server.address + fragment)
            settle(page)
            return page, server.session

        yield opened
    assert complaints == []


def place_on_screen(page, across, up):
    """Return where a point of the plane is, from the textbook's rows at (0, 0) and (2, 2)."""
    (left, bottom), (right, top) = centre(page, 0), centre(page, 1)
    return left + (right - left) * across / 2, bottom + (top - bottom) * up / 2


def drag(page, row, target):
    page.mouse.move(*centre(page, row))
    page.mouse.down()
    page.mouse.move(*target, steps=5)
    page.mouse.up()


def optimum(page):
    return page.locator(".objective strong")


def type_in(page, label, text):
    page.get_by_label(f"{label}, typed", exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


@pytest.mark.slow(keep=1)
def test_a_drag_is_solved_and_is_undone_as_one(visit):
    page, session = visit()
    expect(optimum(page)).to_have_text("1")
    drag(page, 2, place_on_screen(page, 1, 0))  # half as far from the other class
    expect(optimum(page)).to_have_text("4")
    assert session.latest.X[2].tolist() == [1, 0]
    press(page, "Undo")
    expect(optimum(page)).to_have_text("1")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    page.locator(".plane").press("Control+Shift+z")
    expect(optimum(page)).to_have_text("4")


def test_the_mouse_adds_relabels_and_deletes(visit):
    page, session = visit()
    page.mouse.click(*place_on_screen(page, 3, 1))
    expect(page.locator(".point")).to_have_count(5)
    page.mouse.dblclick(*centre(page, 4))
    settle(page)
    assert session.latest.points[4] == (3, 1, 1)
    page.mouse.click(*centre(page, 0), button="right")
    settle(page)
    assert session.latest.y.tolist() == [-1, 1, 1, 1]


def test_the_keyboard_does_it_all(visit):
    page, session = visit()
    page.locator(".plane").focus()
    for key in ["n", "Delete", "p", "l", "ArrowUp", "Escape", "2", "Enter"]:
        page.keyboard.press(key)
    settle(page)
    assert session.latest.y.tolist() == [-1, 1, -1, 1]
    assert session.latest.X[2][0] == 3
    assert 0 < session.latest.X[2][1] <= 0.1


def test_a_finger_adds_drags_and_deletes_on_a_tablet(visit):
    page, session = visit(viewport={"width": 820, "height": 1180}, has_touch=True, is_mobile=True)
    page.touchscreen.tap(*place_on_screen(page, 0, 1))
    expect(page.locator(".point")).to_have_count(5)
    page.get_by_role("button", name="Delete").tap()
    expect(page.locator(".point")).to_have_count(4)
    screen = page.context.new_cdp_session(page)
    touches = {"Start": [centre(page, 2)], "Move": [place_on_screen(page, 1, 0)], "End": []}
    for phase, places in touches.items():
        fingers = [{"x": x, "y": y} for x, y in places]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": fingers})
    expect(optimum(page)).to_have_text("4")
    assert len(session.latest.points) == 4


def test_moved_points_are_not_shown_as_proved_and_the_moves_between_are_dropped(visit):
    page, _ = visit()
    held = []
    page.route("**/ask", lambda route: held.append(route))
    drag(page, 2, place_on_screen(page, 1, 0))
    expect(page.locator(".status")).to_have_text("Solving…")
    expect(page.locator(".bounds")).to_be_hidden()
    (first,) = held

    with page.expect_request("**/ask") as second:
        first.continue_()
    assert second.value.post_data_json["state"]["points"][2] == [1, 0, 1]
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.locator(".status").inner_text() == "Solving…"  # that frame was of the first move
    page.unroute("**/ask")
    expect(page.locator(".status")).to_contain_text("Proved")
    expect(optimum(page)).to_have_text("4")


def test_the_view_carries_on_when_the_server_is_back(visit):
    page, _ = visit()
    page.route("**/ask", lambda route: route.abort())
    drag(page, 2, place_on_screen(page, 1, 0))
    expect(page.locator(".notes")).to_contain_text("does not answer")
    page.unroute("**/ask")
    expect(optimum(page)).to_have_text("4")
    expect(page.locator(".notes")).to_be_empty()


@pytest.mark.parametrize("pointed_at", [".line", ".bar", ".point"])
def test_pointing_at_a_row_lights_its_point_its_bar_and_its_constraint(visit, pointed_at):
    page, _ = visit()
    if pointed_at == ".point":
        page.mouse.move(*centre(page, 2))
    else:
        page.locator(f'{pointed_at}[data-row="2"]').hover()
    for kind in (".line", ".bar", ".point"):
        expect(page.locator(f"{kind}.lit")).to_have_attribute("data-row", "2")


def test_the_slider_steps_through_the_breakpoints(visit):
    page, _ = visit(session_on(*TEXTBOOK, "soft"))
    for value in ("2/3", "1/3", "2/9"):
        press(page, "Previous breakpoint")
        expect(page.get_by_label("C, typed")).to_have_value(value)
        expect(page.locator(".event")).to_contain_text(f"past {value}, row")
    expect(page.get_by_role("button", name="Previous breakpoint")).to_be_disabled()
    page.get_by_label("C", exact=True).press("End")
    expect(page.get_by_label("C, typed")).to_have_value("1000")


def test_fractions_and_the_working_come_on_request(visit):
    page, _ = visit()
    press(page, "An interval of b")
    expect(page.locator(".plane .band")).to_be_visible()
    press(page, "Fractions")
    expect(optimum(page)).to_have_text("51/64")
    press(page, "Working")
    expect(page.locator(".panel")).to_contain_text("The Lagrangian")


def test_a_subgradient_run_plays_to_its_end(visit):
    page, _ = visit(session_on(*TEXTBOOK, "soft"))
    press(page, "Subgradient")
    page.get_by_label("Step size").select_option(label="c / k")
    type_in(page, "Step k", "295")
    press(page, "Play")
    expect(page.get_by_label("Step k, typed")).to_have_value("300")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.locator(".plane .iterate")).to_be_attached()
    expect(page.locator(".bounds")).to_contain_text("≤ relative gap ≤")


def test_the_users_solver_is_drawn_with_its_diagnosis(visit):
    session = session_on(*TEXTBOOK)
    wrong = {"w": [1, -1], "b": 1}
    session.solver = OwnSolver(lambda X, y: wrong, qpsvm.formulation("hard"), 1e-3)
    page, _ = visit(session)
    expect(page.locator(".verdict.fails")).to_contain_text("flipped-bias")
    expect(page.locator(".plane .candidate")).to_be_attached()


def test_it_goes_on_working_after_each_awkward_state(visit):
    page, _ = visit()
    left, right = place_on_screen(page, 0, 1), place_on_screen(page, 2, 1)
    press(page, "Clear")
    expect(page.locator(".notes")).to_contain_text("no points")
    page.mouse.click(*left)
    expect(page.locator(".notes")).to_contain_text("one class")
    press(page, "1")
    page.mouse.click(*right)
    expect(optimum(page)).to_have_text("0.5")
    page.get_by_label("Kernel").select_option(label="polynomial")
    type_in(page, "Degree", "1000")
    expect(page.locator(".notes")).to_contain_text("degree")
    type_in(page, "Degree", "1")
    drag(page, 1, left)
    expect(page.locator(".notes")).to_contain_text("Rows 0, 1 lie at the same place")
    expect(page.locator(".status")).to_contain_text("impossible")


@pytest.mark.parametrize(
    ("label", "typed", "words"),
    [
        ("Step k", "500", "step: The most is 300."),
        ("Step k", "1.5", "integer"),
        ("C", "0,5", "C: Give a number"),
        ("C", "", "C: Give a number"),
    ],
)
def test_a_value_that_cannot_be_taken_is_named_and_taken_back(visit, label, typed, words):
    page, session = visit(session_on(*TEXTBOOK, "soft"))
    press(page, "Subgradient")
    type_in(page, label, typed)
    expect(page.locator(".notes")).to_contain_text(words)
    expect(page.get_by_label(f"{label}, typed", exact=True)).to_have_value("1")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    press(page, "One step")
    expect(page.locator(".notes")).to_be_empty()
    drag(page, 2, place_on_screen(page, 1, 0))
    settle(page)
    expect(page.locator(".status")).to_contain_text("Proved")
    assert session.latest.X[2].tolist() == [1, 0]


def test_the_gap_of_another_run_is_not_shown_as_proved(visit):
    page, _ = visit(session_on(*TEXTBOOK, "soft"))
    press(page, "Subgradient")
    page.route("**/ask", lambda route: None)
    page.get_by_label("Step size").select_option(label="c / k")
    expect(page.locator(".bounds")).to_be_hidden()
    page.unroute("**/ask")
    expect(page.locator(".bounds")).to_be_visible()


def test_a_reload_loses_nothing(visit):
    page, session = visit()
    page.get_by_label("Formulation").select_option(label="li-hard")
    drag(page, 2, place_on_screen(page, 1, 0))
    expect(optimum(page)).to_have_text("8")
    page.wait_for_url(lambda url: "li-hard" in url and "%5B1%2C0%2C1%5D" in url)  # [1,0,1]
    before = session.latest
    page.reload()
    settle(page)
    expect(optimum(page)).to_have_text("8")
    assert session.latest == before


@pytest.mark.parametrize("state", ["%", '{"points": [[0, 0, 9]]}', "9" * 300_000], ids=len)
def test_a_broken_address_gets_a_sentence_and_the_first_preset(visit, state):
    page, _ = visit(fragment="#" + urlencode({"state": state}))
    expect(page.locator(".notes")).to_contain_text("The address holds no state")
    expect(optimum(page)).to_have_text("1")


def test_labels_stay_text_in_the_page_and_in_the_files(visit):
    labels = ["<img src=x>", "</text>&\x01"]
    X = pd.DataFrame(TEXTBOOK[0], columns=["<script>", "b"])
    page, _ = visit(session_on(X, [labels[0]] * 2 + [labels[1]] * 2))
    expect(page.locator(".brushes")).to_contain_text(labels[0])
    press(page, "Take away")
    expect(page.locator(".playground img, .playground script")).to_have_count(0)

    files = {}
    for name in ("Rows as CSV", "Picture as SVG", "Answer key", "Python"):
        with page.expect_download() as download:
            press(page, name)
        files[download.value.suggested_filename] = download.value.path().read_text("utf-8")
    picture = ElementTree.fromstring(files["playground.svg"])
    assert {"<img src=x>", "<script>", "boundary"} <= {*picture.itertext()}
    assert picture.find(".//*[@class='boundary']").get("stroke").startswith("rgb")
    assert files["playground.csv"].startswith("<script>,b,label")
    assert json.loads(files["playground.key.json"])["status"] == "optimal"
    assert repr(labels[1]) in files["playground.py"]


@pytest.mark.parametrize(("width", "height"), [(1366, 700), (1024, 768), (820, 1180)])
def test_every_preset_fits_the_screen(visit, width, height):
    page, _ = visit(viewport={"width": width, "height": height}, color_scheme="dark")
    expect(page.locator(".playground.dark")).to_be_visible()
    for title in page.locator(".top nav button").all_inner_texts():
        press(page, title)
        expect(page.locator(".status")).to_contain_text("Proved")
        expect(page.locator(".plane")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == width
