"""The page, in a browser. What it gives must be what the command that it shows gives."""

import gzip
import io
import os
import shutil
import subprocess
import zipfile
from contextlib import contextmanager

import pytest
from page_browser import CHECKOUT, COMMAND, box, cut
from playwright.sync_api import expect

pytest_plugins = ["page_browser"]


class Page:
    def __init__(self, tab, folder):
        self.tab, self.folder, self.given = tab, folder, []
        self.problems = tab.get_by_role("list", name="Problems")

    def pick(self, *paths):
        self.given = paths
        label = "Choose a folder" if paths[0].is_dir() else "Choose files"
        with self.tab.expect_file_chooser() as chooser:
            self.tab.get_by_role("button", name=label).press("Enter")
        with self.working():
            chooser.value.set_files(paths)

    def drop(self, *paths):
        self.given = paths
        protocol = self.tab.context.new_cdp_session(self.tab)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        with self.working():
            for kind in ("dragEnter", "dragOver", "drop"):
                event = {"type": kind, "x": 600, "y": 400, "data": data}
                protocol.send("Input.dispatchDragEvent", event)

    @contextmanager
    def working(self):
        """Waits for the end of the work that the body starts."""
        self.tab.locator("main").evaluate("main => main.removeAttribute('aria-busy')")
        yield
        expect(self.tab.locator("main")).to_have_attribute("aria-busy", "false")

    def choose(self, label, option):
        with self.working():
            self.tab.get_by_role("combobox", name=label).select_option(option)

    def type(self, label, text):
        with self.working():
            self.tab.get_by_role("textbox", name=label).fill(text)
            self.tab.keyboard.press("Enter")

    def download(self):
        with self.working():
            self.tab.get_by_role("button", name="Convert", exact=True).press("Enter")
        assert self.problems.all_inner_texts() == []
        with self.tab.expect_download() as download:
            self.tab.keyboard.press("Enter")
        return download.value.suggested_filename, download.value.path().read_bytes()

    def run_command(self):
        """In a folder that has only what the page was given."""
        folder = self.folder / "command"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for path in self.given:
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
        environment = {**os.environ, "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
        script = self.tab.inner_text("#command")
        subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=True)
        return folder

    def assert_matches_command(self, name):
        assert self.download() == (name, (self.run_command() / name).read_bytes())


@pytest.fixture
def page(tab, site, requests, tmp_path):
    tab.goto(site)
    yield Page(tab, tmp_path)
    # The worker's requests are among them.
    assert site + "page/core.wasm" in [request.url for request in requests]
    for request in requests:
        assert request.url.removeprefix("blob:").startswith(site)
        assert (request.method, "?" in request.url) == ("GET", False)


@pytest.mark.parametrize("give", [Page.pick, Page.drop])
@pytest.mark.parametrize(
    ("model", "result"),
    [
        ("saved model", "saved model.onnx"),
        ("classifier.keras", "classifier.onnx"),
        ("dense.onnx", "dense-converted.onnx"),
    ],
)
def test_it_gives_the_bytes_of_the_command(page, models, give, model, result):
    give(page, models / model)
    page.assert_matches_command(result)


def test_every_target_and_runtime(page, models):
    page.pick(models / "dense.onnx")
    for target, name in [
        ("tflite", "dense.tflite"),
        ("stablehlo", "dense.mlir"),
        ("onnx", "dense-converted.onnx"),
    ]:
        page.choose("Target", target)
        page.assert_matches_command(name)
        for runtime in page.tab.locator("#runtime option").all()[1:]:
            page.choose("Runtime", runtime.get_attribute("value"))
            expect(page.tab.locator("#command")).to_contain_text("--for")
            page.assert_matches_command(name)


@pytest.mark.parametrize(
    ("target", "flags", "name", "pattern"),
    [
        ("xla", "", "saved model-xla.zip", "saved model-xla/**/*"),
        ("onnx", "--signature all", "saved model.onnx.zip", "*.onnx"),
    ],
)
def test_a_result_of_several_files_comes_as_a_zip(page, models, target, flags, name, pattern):
    page.pick(models / "saved model")
    page.type("More flags", flags + " ")
    page.choose("Target", target)
    expect(page.problems).to_be_hidden()
    download, content = page.download()
    folder = page.run_command()
    files = [path for path in folder.glob(pattern) if path.is_file()]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {each: archive.read(each) for each in archive.namelist() if each[-1] != "/"}
    assert (download, len(files) > 1) == (name, True)
    assert members == {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_shapes_signatures_and_flags(page, models):
    page.pick(models / "saved model")
    outputs = page.tab.locator("#outputs")
    expect(page.tab.get_by_role("textbox", name="image")).to_have_value("N, H, W, 3")
    expect(outputs).to_contain_text("[N, ceil(H/8), ceil(W/8), 3]")
    box(page.tab, "block1").click()
    page.type("image", "N<=8, 8*h, 64, 3")
    expect(page.tab.get_by_role("navigation")).to_contain_text("block1")
    expect(outputs).to_contain_text("[N, h, 8, 3]")
    page.type("More flags", """--opset 13 --rename-outputs "it's mine" """)
    expect(outputs).to_contain_text("it's mine")
    page.assert_matches_command("saved model.onnx")
    page.choose("Signature", "doubled")
    page.assert_matches_command("saved model.onnx")
    expect(outputs).to_contain_text("[N, H, W, 3]")


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("image", "1, 2", "contradicts the model"),
        ("More flags", "--opst 13", "did you mean '--opset'"),
        ("More flags", "--verify", "needs Python"),
        ("More flags", "--quantize int8", "needs Python"),
        ("More flags", "--tag 'serve", "quote is not closed"),
    ],
)
def test_a_mistake_is_named_and_can_be_undone(page, models, field, text, message):
    page.pick(models / "classifier.keras")
    page.type(field, text)
    expect(page.problems).to_contain_text(message)
    page.type(field, "")
    page.assert_matches_command("classifier.onnx")


def test_a_refusal_is_on_the_picture_and_a_click_cuts_it_away(page, models):
    page.pick(models / "refused")
    expect(page.tab.locator(".box.refused")).to_contain_text("this op is not supported")
    expect(page.tab.get_by_role("button", name="Convert", exact=True)).to_be_disabled()
    page.problems.get_by_role("button", name="ranking").click()
    expect(page.tab.locator(".box.selected")).to_contain_text("PyFunc")
    with page.working():
        cut(page.tab, "block2/Relu:0", "Stop here")
    page.assert_matches_command("refused.onnx")
    with page.working():
        page.tab.get_by_role("button", name="Stops at").click()
    expect(page.problems).to_contain_text("PyFunc")


def test_a_cut_has_a_shape_of_its_own(page, models):
    page.pick(models / "classifier.keras")
    page.type("image", "1, 32, 32, 3")
    with page.working():
        cut(page.tab, "stem:0", "Start here")
    page.type("stem:0", "2, 5, 5, 16")
    expect(page.tab.locator("#outputs")).to_contain_text("[2, 10]")
    page.assert_matches_command("classifier.onnx")
    with page.working():
        page.tab.get_by_role("button", name="Starts at").click()
    page.assert_matches_command("classifier.onnx")


def test_markup_stays_text(page, models):
    page.pick(models / "markup.onnx")
    name = page.tab.inner_text("#inputs span.name")
    assert name.startswith("</script><img")
    expect(page.problems).to_contain_text(name)
    page.problems.get_by_role("button").click()
    expect(box(page.tab, "Exp")).to_contain_text("<b>&amp;")
    with page.working():
        cut(page.tab, name + "1", "Stop here")
    page.type(name, "3, 4")
    page.assert_matches_command("markup-converted.onnx")
    assert (page.tab.locator("main img, b").count(), page.tab.title()) == (0, "tensorferry")


@pytest.mark.parametrize("top", ["", "export/", "export/1/"])
def test_a_zip_as_macos_makes_it(page, models, tmp_path, top):
    model = models / "saved model"
    with zipfile.ZipFile(tmp_path / "My Model.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{top}.DS_Store", b"\0\0\0\1Bud1")
        for path in model.rglob("*"):
            archive.write(path, top + str(path.relative_to(model)))
            archive.writestr(f"__MACOSX/{top}._{path.name}", b"\0\5\x16\7")
    page.pick(model)
    _, clean = page.download()
    page.drop(tmp_path / "My Model.ZIP")
    name, content = page.download()
    assert content == clean == (page.run_command() / name).read_bytes()


def test_the_files_of_a_folder_can_be_dropped_loose(page, models):
    page.drop(*(models / "saved model").iterdir())
    page.assert_matches_command("model.onnx")


def test_one_of_several_models_can_be_chosen(page, models):
    page.pick(models / "dense.onnx", models / "classifier.keras")
    expect(page.tab.locator("#model option")).to_have_text(["classifier.keras", "dense.onnx"])
    page.choose("Model", "dense.onnx")
    page.assert_matches_command("dense-converted.onnx")


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(10**9 + 1)


def huge_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.onnx", b"0")
        archive.filelist[0].file_size = 10**9 + 1


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("huge.onnx", huge_file, "takes 1 GB at most"),
        ("huge.zip", huge_zip, "would unpack to more than"),
        ("short.zip", lambda path: path.write_bytes(b"PK\3\4" + bytes(99)), "cannot unpack"),
        ("empty.pb", lambda path: path.touch(), "empty"),
        ("model.tar.gz", lambda path: path.write_bytes(gzip.compress(b"0")), "a gzip archive"),
    ],
)
def test_what_cannot_be_read_is_named(page, models, tmp_path, name, make, message):
    make(tmp_path / name)
    page.drop(tmp_path / name)
    expect(page.problems).to_contain_text(message)
    page.pick(models / "classifier.keras")
    page.assert_matches_command("classifier.onnx")


def test_a_conversion_can_be_cancelled(page, models):
    page.pick(models / "tangle.onnx")
    with page.working():
        # In one turn of the page, since the worker may be quicker than a second click.
        page.tab.evaluate("""async () => {
            document.getElementById("convert").click();
            await new Promise((done) => setTimeout(done));
            document.getElementById("cancel").click();
        }""")
    expect(page.tab.locator("#status")).to_have_text("Cancelled.")
    page.assert_matches_command("tangle-converted.onnx")


def test_it_fits_a_narrow_screen_and_follows_the_colour_scheme(page, models):
    page.tab.set_viewport_size({"width": 340, "height": 700})
    page.pick(models / "refused")
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 340
    colours = []
    for scheme in ("light", "dark"):
        page.tab.emulate_media(color_scheme=scheme)
        colours.append(page.tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(255, 255, 255)", "rgb(23, 29, 36)"]


def test_it_is_under_3_megabytes_compressed():
    files = [path for path in (CHECKOUT / "build" / "web" / "site").rglob("*") if path.is_file()]
    assert 500_000 < sum(len(gzip.compress(path.read_bytes())) for path in files) < 3_000_000
