"""Spectrograms and cepstra."""

from harness import case, f32, i32, tf

raw = tf.raw_ops


def spectrogram(x, window, stride, squared=True):
    return raw.AudioSpectrogram(
        input=x, window_size=window, stride=stride, magnitude_squared=squared
    )


def keyword_features(x):
    powers = spectrogram(x, 640, 320)
    return raw.Mfcc(spectrogram=powers, sample_rate=16000, dct_coefficient_count=10)


def narrow_bands(powers, rate):
    """The lowest channels get no bin."""
    return raw.Mfcc(
        spectrogram=powers,
        sample_rate=rate,
        lower_frequency_limit=125.5,
        upper_frequency_limit=3800,
        filterbank_channel_count=30,
        dct_coefficient_count=30,
    )


CASES = [
    case(
        "spectrogram",
        lambda x: (spectrogram(x, 12, 5, False), spectrogram(x, 8, 11), spectrogram(x, 2, 1)),
        f32("T", "C"),
        sizes=[{"T": 12, "C": 1}, {"T": 47}, {"T": 5}],
    ),
    case("mfcc", keyword_features, f32("T", 1, low=-1, high=1), sizes=[{"T": 640}, {"T": 2001}]),
    case("mfcc_of_silence", keyword_features, f32(1000, 2, values=0)),
    case(
        "mfcc_open_rate",
        narrow_bands,
        f32("C", "T", "B", low=0),
        i32(choices=[8000, 22050, 44100]),
        sizes=[{"B": 33}, {"B": 257}, {"B": 50}],
    ),
]
