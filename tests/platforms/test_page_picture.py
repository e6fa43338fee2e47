"""The file of `inspect --html`, in a browser."""

import shlex
import subprocess

import pytest
from page_browser import COMMAND, box, cut
from playwright.sync_api import expect

pytest_plugins = ["page_browser"]


@pytest.fixture
def show(tab, models, requests, tmp_path):
    file = tmp_path / "picture.html"

    def show(name):
        file.write_bytes(subprocess.check_output([COMMAND, "inspect", models / name, "--html"]))
        tab.goto(file.as_uri())
        return models / name

    yield show
    assert [request.url for request in requests] == [file.as_uri()]


def test_scopes_open_and_close_by_keyboard(tab, show):
    show("saved model")
    expect(box(tab, "block1")).to_contain_text("Conv2D · Relu")
    tab.get_by_role("button", name="Zoom in").focus()
    for key in ["Tab", *["ArrowDown"] * 4, "Enter"]:
        tab.keyboard.press(key)
    expect(tab.get_by_role("navigation")).to_contain_text("block1")
    expect(tab.locator(".box .title")).to_have_text(
        ["from block0/Relu", "Conv2D", "Relu", "to block2/Conv2D"]
    )
    expect(tab.locator(".tensor").last).to_have_text("N × ceil(H/4) × ceil(W/4) × 3")  # noqa: RUF001
    tab.keyboard.press("Escape")
    expect(box(tab, "block1")).to_be_focused()


def test_clicks_on_tensors_give_flags_that_cut_the_refusal_away(tab, show):
    model = show("refused")
    expect(tab.locator(".box.refused")).to_contain_text("this op is not supported")
    cut(tab, "block0/Relu:0", "Start here")
    cut(tab, "block2/Relu:0", "Stop here")
    assert [
        each.split("\n")[0] for each in tab.locator(".box:not(.dropped)").all_inner_texts()
    ] == [
        "block1",
        "block2",
    ]
    subprocess.run([COMMAND, "check", model, *shlex.split(tab.inner_text("#flags"))], check=True)


def test_markup_stays_text(tab, show):
    model = show("markup.onnx")
    name = tab.inner_text("#inputs .name")
    assert name.startswith("</script><img")
    tab.get_by_role("list", name="Obstacles").get_by_role("button").click()
    expect(tab.get_by_role("region", name="Details")).to_contain_text(name)
    cut(tab, name + "1", "Stop here")
    assert tab.locator("img, b").count() == 0
    assert tab.title() == f"{model} · tensorferry"
    line = f"{shlex.join([str(COMMAND), 'check', str(model)])} {tab.inner_text('#flags')}"
    assert name + "1" in subprocess.check_output(["sh", "-c", line], text=True)


@pytest.mark.parametrize("name", ["chain", "scoped", "tangle", "fan"])
def test_any_of_ten_thousand_nodes_can_be_reached(tab, show, name):
    show(f"{name}.onnx")
    assert 1 < tab.locator(".box").count() <= 270
    tab.get_by_role("searchbox").fill("n7777")
    tab.keyboard.press("Enter")
    expect(tab.locator(".box.selected")).to_contain_text("n7777")
    expect(tab.locator(".box.selected")).to_be_in_viewport()
    assert tab.locator(".box").count() <= 270
    tab.get_by_role("region", name="Details").get_by_role("button", name="t7777").click()
    tab.get_by_role("button", name="Stop here").click()
    expect(tab.locator("#flags")).to_have_text("--outputs t7777")
