"""Photographs, speech and prose, each in two parts that share no picture, recording or sentence."""

import subprocess
import wave
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

import cv2
import numpy as np

from models.store import CACHE, Array

# The sample photographs of OpenCV and of scikit-image.
_PHOTOGRAPHS = {
    "opencv-doc": "fruits.jpg baboon.jpg leuvenA.jpg squirrel_cls.jpg home.jpg aloeL.jpg board.jpg "
    "starry_night.jpg orange.jpg chicky_512.png stuff.jpg licenseplate_motion.jpg smarties.png "
    "rubberwhale1.png messi5.jpg ela_original.jpg graf1.png aero1.jpg apple.jpg butterfly.jpg "
    "building.jpg pca_test1.jpg",
    "python3-skimage": "coffee.png astronaut.png motorcycle_left.png rocket.jpg chelsea.png "
    "camera.png",
}


def _unpacked(package: str) -> Path:
    """A Debian package's files, without installing it."""
    folder = CACHE / "bench" / "debian" / package
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "--extract", next(folder.glob("*.deb")), folder], check=True)
    return folder


def crops(part: int, count: int, side: int) -> Array:
    """RGB bytes, from squares of a third to all of a photograph's shorter side."""
    paths = [
        next(_unpacked(package).rglob(f"data/{name}"))
        for package, names in _PHOTOGRAPHS.items()
        for name in names.split()
    ]
    photographs = [np.asarray(cv2.imread(str(path)))[..., ::-1] for path in paths[part::2]]
    random = np.random.default_rng(part)

    def crop(photograph: Array) -> Array:
        size = int(min(photograph.shape[:2]) * random.uniform(1 / 3, 1))
        top, left = (random.integers(length - size + 1) for length in photograph.shape[:2])
        square = photograph[top : top + size, left : left + size]
        return np.asarray(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA))

    return np.stack([crop(photographs[n % len(photographs)]) for n in range(count)])


def seconds_of_speech(part: int, count: int) -> Iterator[Array]:
    """Asterisk's English prompts, raised from 8 to 16 kHz."""
    paths = sorted(_unpacked("asterisk-core-sounds-en-wav").rglob("*.wav"))
    spoken = [path for path in paths if path.parent.name != "silence"][part::2]
    for place in np.random.default_rng(part).permutation(len(spoken))[:count]:
        with wave.open(str(spoken[place])) as file:
            heard = np.frombuffer(file.readframes(8000), "<i2") / 32768
        spectrum = np.fft.rfft(heard, 8000)
        yield (2 * np.fft.irfft(spectrum, 16000)).astype(np.float32)


def sentences(part: int, count: int) -> list[str]:
    """From Python's reference manual."""
    pieces = (" ".join(each.split()) for text in topics.values() for each in text.split(". "))
    prose = sorted({each for each in pieces if 40 < len(each) < 300 and "=" not in each})[part::2]
    return [prose[place] for place in np.random.default_rng(part).permutation(len(prose))[:count]]
