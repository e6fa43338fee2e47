#!/usr/bin/env python3
"""Times the page in Chromium, from the choice of a model to its picture, and from Convert to the
link. It needs the built page, and the packages in tests/platforms/requirements-page.txt."""

import argparse
import gzip
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright  # type: ignore[import-not-found]

CHECKOUT = Path(__file__).resolve().parents[1]
SITE = CHECKOUT / "build" / "web" / "site"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="a file or a folder")
    parser.add_argument("--rounds", type=int, default=5, help="each in a new tab (default: 5)")
    return parser.parse_args()


def seconds_of(tab: Any, action: Callable[[], object]) -> float:
    tab.locator("main").evaluate("main => main.removeAttribute('aria-busy')")
    start = time.perf_counter()
    action()
    tab.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", timeout=0)
    seconds = time.perf_counter() - start
    if problems := tab.text_content("#problems"):
        sys.exit(problems)
    return seconds


def measure(browser: Any, address: str, model: Path, target: str) -> tuple[float, float]:
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto(address, wait_until="networkidle")
        field = "#folder" if model.is_dir() else "#files"
        drawing = seconds_of(tab, lambda: tab.set_input_files(field, model))
        seconds_of(tab, lambda: tab.select_option("#target", target))
        return drawing, seconds_of(tab, lambda: tab.click("#convert"))


def print_table(browser: Any, address: str, models: list[Path], rounds: int) -> None:
    print("| Model | Target | Picture, s | Convert, s | Slowest convert, s |")
    print("| --- | --- | ---: | ---: | ---: |")
    for model in models:
        for target in ("onnx", "tflite"):
            runs = [measure(browser, address, model, target) for _ in range(rounds)]
            drawing, converting = zip(*runs, strict=True)
            times = statistics.median(drawing), statistics.median(converting), max(converting)
            cells = " | ".join(f"{seconds:.2f}" for seconds in times)
            print(f"| {model.name} | {target} | {cells} |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    serve = [sys.executable, str(CHECKOUT / "tools" / "web"), "--port", "0"]
    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            address = server.stdout.readline().strip() if server.stdout else ""
            if not address:
                sys.exit("the page is not built; run ./dev web --build")
            contents = [path.read_bytes() for path in SITE.rglob("*") if path.is_file()]
            packed = sum(len(gzip.compress(content)) for content in contents)
            print(f"{sum(map(len, contents)) / 1e6:.2f} MB, and {packed / 1e6:.2f} MB with gzip\n")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
                print_table(browser, address, arguments.models, arguments.rounds)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
