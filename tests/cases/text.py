"""Editing, splitting and joining strings."""

from string import punctuation

from harness import boolean, case, i32, i64, string, tf

raw = tf.raw_ops
EXTENSIONS = ["--allow-extensions"]
TEXTS = (
    *("", " ", "ferry", "The Ferry, the FERRY!", "  two\twords \n", "a,,b,", "\v\fa\rb"),
    *("Naïve ÉCOLE İ", "x<br />y<br /><br />", "it's 42 (or 7)...", "日本 語\u3000😀\xa0z"),
)


def texts(*dims):
    return string(*dims, choices=TEXTS)


def rows(ragged):
    return ragged.values, ragged.row_splits


def replacements(x):
    return [
        tf.strings.regex_replace(x, *arguments)
        for arguments in (
            ("<br />", " "),
            ("e", r"[\0]", False),
            (r"([?.!,])", r" \1 "),
            (r"\s+", " "),
            ("[,ï ]", ", "),
            ("[^a-e ]", ""),
        )
    ]


def patterns_as_operands(x):
    return (
        raw.RegexReplace(input=x, pattern=tf.constant("[[:digit:]]"), rewrite=tf.constant("#")),
        raw.RegexFullMatch(input=x, pattern=tf.constant(r"[a-z]+|.*é")),
        tf.strings.regex_full_match(x, ".*[Ff]erry.*"),
    )


def joins(x, y):
    return (
        tf.strings.join([x, y, "!"], "-"),
        x + y,
        tf.strings.reduce_join(x, [1, 0], separator="/"),
        tf.strings.reduce_join(x, 0, keepdims=True),
    )


def splits(x):
    return [
        *(raw.StringSplitV2(input=x, sep=sep, maxsplit=-1) for sep in ("", ",", "<br />")),
        *(raw.StringSplitV2(input=x, sep=sep, maxsplit=2) for sep in ("", ",")),
        *(raw.StringSplit(input=x, delimiter=", ", skip_empty=skip) for skip in (False, True)),
    ]


def ngrams(x):
    words = tf.strings.split(x)
    return [
        rows(tf.strings.ngrams(words, [2, 1], "_", ("<", ">"))),
        rows(tf.strings.ngrams(words, 5, "", "#", padding_width=1, preserve_short_sequences=True)),
    ]


def printed(x, flags):
    return (
        tf.as_string(x),
        tf.as_string(x, width=4, fill="0"),
        tf.as_string(tf.cast(x, tf.int8), width=3),
        tf.as_string(flags),
    )


def on_bytes(x):
    return (
        rows(tf.strings.bytes_split(tf.strings.regex_replace(x, r"[^\x00-\x7f]", "?"))),
        [tf.strings.length(x, unit=unit) for unit in ("BYTE", "UTF8_CHAR")],
        tf.strings.substr(x + "ab", -2, 1),
        tf.strings.substr(x + "é", 1, 3, unit="UTF8_CHAR"),
    )


def code_points(x):
    cut = tf.strings.substr(x + "😀", 1, 8) + x
    return (
        rows(tf.strings.unicode_split(x, "UTF-8")),
        rows(tf.strings.unicode_decode(cut, "UTF-8", errors="ignore")),
        raw.UnicodeDecodeWithOffsets(
            input=cut, input_encoding="UTF-8", replace_control_characters=True
        ),
    )


def vectorization(name, x, **options):
    def setup():
        layer = tf.keras.layers.TextVectorization(**options)
        layer.adapt(TEXTS[:-2])
        return layer, layer._lookup_layer.lookup_table, [v.value for v in layer.variables]

    return case(name, lambda held, x: held[0](x), x, setup=setup, route="saved_model")


def known_words(ids):
    words = tf.gather([" Ferry", "BOAT\n", "é"], ids)
    table = tf.strings.lower(tf.strings.strip(words)) + "s"
    return tf.strings.length(table, unit="UTF8_CHAR"), tf.strings.to_hash_bucket_fast(table, 1000)


CODES = [65, 0x7FF, 0x800, 0xD800, 0xFFFE, 0x10000, 0x10FFFF, 0x110000, -1]
NUMBERS = ["12", " -7 ", "0", "2147483647"]

CASES = [
    case("case", lambda x: (tf.strings.lower(x), tf.strings.upper(x)), texts("N", 5), empty=True),
    case("strip", tf.strings.strip, texts(3, "N"), empty=True),
    case("replace", replacements, texts("N", 5)),
    case("match", patterns_as_operands, texts("N", 5)),
    case(
        "punctuation",
        lambda x: tf.strings.regex_replace(x, "[[:punct:]]+", ""),
        string(values=[f"a{punctuation}b"]),
    ),
    case("join", joins, texts("N", "M"), texts(), empty=True),
    case(
        "segment_join",
        lambda x, ids: tf.strings.unsorted_segment_join(x, ids, 4, "|"),
        texts("N", 2),
        i32("N", high=3),
    ),
    case("split", splits, texts("N"), sizes=[{"N": 1}, {"N": 40}], empty=True),
    case("ngrams", ngrams, texts("N"), sizes=[{"N": 1}, {"N": 30}], empty=True),
    case("as_string", printed, i64("N", 9, low=-200, high=200, special=True), boolean(3)),
    case(
        "to_number",
        lambda x, y: (tf.strings.to_number(x, tf.int32), tf.strings.to_number(y)),
        string("N", choices=NUMBERS),
        string(9, choices=[*NUMBERS, "-1.5e3", "inf", ".25"]),
    ),
    case(
        "encode",
        lambda x: [
            tf.strings.unicode_encode(x, "UTF-8", errors) for errors in ("replace", "ignore")
        ],
        i32("N", 7, choices=CODES),
    ),
    case("known_words", known_words, i32("N", high=3)),
    case("bytes", on_bytes, texts("N"), sizes=[{"N": 30}], empty=True, flags=EXTENSIONS),
    case("code_points", code_points, texts("N"), sizes=[{"N": 30}], empty=True, flags=EXTENSIONS),
    vectorization("vectorization", texts("N", 1), output_sequence_length=4),
    vectorization("tf_idf", texts("N"), ngrams=2, output_mode="tf_idf"),
    case(
        "beyond_ascii",
        lambda x: tf.strings.lower(x, "utf-8"),
        texts(3),
        refused="changes the case of letters beyond ASCII",
    ),
]
