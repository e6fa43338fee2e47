"""Fourier transforms, and what tf.signal builds on them."""

from harness import Tolerance, c64, c128, case, f32, f64, i32, tf

signal = tf.signal
LENGTHS = [{"L": length} for length in (1, 2, 7, 64, 400, 4001)]
# Opset 17 brings DFT; before it, everything is matrix products.
BOTH_WAYS = {"opsets": (13, 17, 23)}


def there_and_back(z):
    return signal.fft(z), signal.ifft(z)


def real_pair(x):
    spectrum = signal.rfft(x)
    return spectrum, signal.irfft(spectrum, tf.shape(x)[-1:])


def round_trip(x):
    return signal.inverse_stft(
        signal.stft(x, 64, 16), 64, 16, window_fn=signal.inverse_stft_window_fn(16)
    )


def mfccs(x):
    power = tf.abs(signal.stft(x, 400, 160, 512))
    mel = tf.tensordot(power, signal.linear_to_mel_weight_matrix(20, 257, 16000), 1)
    return signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-6))


CASES = [
    case("short", there_and_back, c64("N", 12), empty=True, nodes={"DFT": 0}),
    case("vector", there_and_back, c64(5)),
    case("power_of_two", there_and_back, c64("N", 2048), empty=True, **BOTH_WAYS),
    case("composite", there_and_back, c64(2, 1500), **BOTH_WAYS),
    case("prime", there_and_back, c64(1009), **BOTH_WAYS),
    case("any_length", there_and_back, c64("N", "L"), sizes=LENGTHS, empty="L", **BOTH_WAYS),
    case("complex128", there_and_back, c128(2, "L"), sizes=LENGTHS, **BOTH_WAYS),
    case("planes", lambda z: (signal.fft2d(z), signal.ifft2d(z)), c64("N", "H", 6)),
    case("volumes", lambda z: (signal.fft3d(z), signal.ifft3d(z)), c64(3, 4, 5)),
    case("real_any_length", real_pair, f32("N", "L"), sizes=LENGTHS, **BOTH_WAYS),
    case("real_long", real_pair, f32("N", 1, 16000), **BOTH_WAYS),
    case("real_float64", real_pair, f64("N", 10)),
    case("real_cut_or_padded", lambda x: [signal.rfft(x, [n]) for n in (1, 5, 8, 16)], f32("N", 9)),
    case(
        "inverse_cut_or_padded", lambda z: [signal.irfft(z, [n]) for n in (1, 5, 8, 16)], c64(2, 5)
    ),
    case(
        "length_from_input",
        lambda x, z, n: (signal.rfft(x, n), signal.irfft(z, n)),
        f32(2, "L"),
        c64(2, "L"),
        i32(1, low=1, high=20),
        **BOTH_WAYS,
    ),
    case(
        "real_planes",
        lambda x, z: (signal.rfft2d(x), signal.rfft2d(x, [3, 8]), signal.irfft2d(z, [4, 5])),
        f32("N", "H", 6),
        c64("N", 5, 4),
    ),
    case(
        "real_volumes",
        lambda x, z: (signal.rfft3d(x), signal.irfft3d(z)),
        f32(3, 4, 5),
        c64(2, 3, 4, 3),
    ),
    case(
        "phase_of_real_bins",
        lambda x: tf.math.angle(signal.rfft(x))[:, ::8],
        f32(40, 16),
        tolerance=Tolerance(absolute=1e-6),
    ),
    case("stft", lambda x: signal.stft(x, 50, 20, pad_end=True), f32("N", "L"), sizes=LENGTHS),
    case("stft_round_trip", round_trip, f32("N", "L"), sizes=LENGTHS[3:]),
    case("mfccs", mfccs, f32("N", "L"), sizes=LENGTHS[4:]),
    case("dct", lambda x: [signal.dct(x, kind) for kind in (1, 2, 3, 4)], f32("N", 10)),
]
