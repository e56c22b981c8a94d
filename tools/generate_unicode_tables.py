"""Write the Unicode tables of src/plan/regex from what the installed Polars does with every character.

Polars takes case mappings from Rust's library and character classes from its regex crate. Each follows a Unicode
version of its own, so Python's unicodedata would not do.
"""

import itertools
from pathlib import Path

import polars as pl

FOLDER = Path(__file__).parents[1] / "src/plan/regex"
LINE_WIDTH = 120
CATEGORIES = "CnCcCfCoLlLmLoLtLuMcMeMnNdNlNoPcPdPePfPiPoPsScSkSmSoZlZpZs"
WORD, SPACE, CASED, CASE_IGNORABLE, ALPHABETIC, PROPERTY_BITS = 32, 64, 128, 256, 512, 10  # as in unicode_abi.h
SYLLABLES = range(0xAC00, 0xD7A4)  # Hangul's, which have a formula
CODES = pl.Series([code for code in range(0x110000) if not 0xD800 <= code < 0xE000])
CHARS = pl.Series([chr(code) for code in CODES])


def property_runs() -> list[str]:
    def makes_sigma_final(prefix: pl.Series) -> pl.Series:
        return (prefix + "Σ").str.to_lowercase().str.ends_with("ς")

    cased = makes_sigma_final(CHARS)
    members = {
        at // 2: CHARS.str.contains(rf"\p{{gc={CATEGORIES[at : at + 2]}}}") for at in range(2, len(CATEGORIES), 2)
    }
    members[WORD] = CHARS.str.contains(r"\w")
    members[SPACE] = CHARS.str.contains(r"\s")
    members[CASED] = cased
    members[CASE_IGNORABLE] = makes_sigma_final("a" + CHARS) & ~cased
    members[ALPHABETIC] = (CHARS + "a").str.to_titlecase().str.ends_with("a")
    return runs_of(members)


def runs_of(members: dict[int, pl.Series]) -> list[str]:
    """A character's properties are the sum of the keys that hold for it."""
    bits = pl.select(pl.sum_horizontal(member.cast(pl.Int64) * bit for bit, member in members.items())).to_series()
    return [hex(run) for run in (CODES * 2**PROPERTY_BITS + bits).filter(bits.ne_missing(bits.shift()))]


def grapheme_runs() -> list[str]:
    """Reversing leaves a cluster as it is. The keys are those of unicode_abi.h."""

    lead, vowel, trail, joiner, picture, consonant, linker = "\u1100\u1161\u11a8\u200d\U0001f600\u0915\u094d"
    extends = ("x\ue000" + CHARS).str.reverse() == "\ue000" + CHARS + "x"
    prepends = ("\n" + CHARS + "\ue000").str.reverse() == CHARS + "\ue000\n"
    plain = ~extends & ~prepends

    def joins(before: str, after: str = "") -> pl.Series:
        """A line end in front keeps a text from reading the same both ways."""
        return ("\n" + before + CHARS + after + "\u0301").str.reverse() == before + CHARS + after + "\u0301\n"

    is_lead, is_vowel = plain & joins("", lead), plain & joins(vowel) & joins("", vowel)
    is_trail, is_joiner = plain & joins(trail), joiner == CHARS
    is_open = plain & joins("", vowel) & ~is_lead & ~is_vowel
    is_extender, links = (
        extends & joins(picture, joiner + picture) & ~is_joiner,
        joins(consonant, "\u0916") & ~prepends,
    )
    kinds = [
        ~joins(""),
        is_extender,
        is_joiner,
        extends & ~is_extender & ~is_joiner,
        prepends,
        plain & joins("\U0001f1e6"),
        plain & joins(picture + joiner),
        plain & joins(consonant + linker),
        is_lead,
        is_vowel,
        is_trail,
        is_open,
        plain & joins("", trail) & ~is_vowel & ~is_trail & ~is_open,
    ]
    between = extends & joins(consonant + linker, consonant) & ~links
    return runs_of(dict(enumerate(kinds, 1)) | {16: links, 32: between})


def class_runs() -> list[str]:
    """Decomposing sorts marks by their class, and keeps the order of those that have the same."""
    highest, lowest = "\u0345\u0334"
    is_mark = ~(highest + CHARS + lowest).str.normalize("NFD").str.starts_with(highest)
    marks = CHARS.filter(is_mark & (CHARS.str.normalize("NFD") == CHARS)).str.join().str.normalize("NFD").item()
    swapped = pl.Series([later + earlier for earlier, later in itertools.pairwise(marks)])
    ranks = dict(zip(marks, [1, *(swapped.str.normalize("NFD") != swapped).cum_sum() + 1], strict=True))
    return runs_of({1: CHARS.replace_strict(ranks, default=0)})


def normal_form_tables() -> list[str]:
    def listed(mapping: dict[int, str]) -> list[str]:
        return [f"{code:#x}, {ord(char):#x}" for code, text in mapping.items() for char in text]

    canonical, compatible = (
        {code: text for code, text in changes(CHARS.str.normalize(form)).items() if code not in SYLLABLES}
        for form in ("NFD", "NFKD")
    )
    excluded = changes(CHARS.str.normalize("NFC"))
    composites = {code: text for code, text in canonical.items() if code not in excluded}
    firsts = pl.Series([text[:-1] for text in composites.values()]).str.normalize("NFC")
    triples = sorted(
        (ord(first), ord(text[-1]), code) for first, (code, text) in zip(firsts, composites.items(), strict=True)
    )
    return [
        table("classes", "u32", class_runs()),
        table("canonical", "u32", listed(canonical)),
        table(
            "compatible",
            "u32",
            listed({code: text for code, text in compatible.items() if canonical.get(code) != text}),
        ),
        table("compositions", "u32", [", ".join(map(hex, triple)) for triple in triples]),
    ]


def case_runs(mapping: dict[int, str]) -> list[str]:
    runs: list[list[int]] = []
    for code, text in sorted(mapping.items()):
        effect = [ord(text[0]) - code, *map(ord, text[1:].ljust(2, "\0"))]
        if runs and runs[-1][3:] == effect:
            first, last, step = runs[-1][:3]
            if code - last == step or (first == last and code - last == 2):
                runs[-1][1:3] = code, code - last
                continue
        runs.append([code, code, 1, *effect])
    return ["{{{:#x}, {:#x}, {}, {}, {{{}, {}}}}}".format(*run).replace(", {0, 0}", "") for run in runs]


def changes(mapped: pl.Series) -> dict[int, str]:
    differs = mapped != CHARS
    return dict(zip(CODES.filter(differs), mapped.filter(differs), strict=True))


def folding_cycles(mappings: list[dict[int, str]]) -> dict[int, str]:
    """Map each character to the next of those that (?i) takes for it, and the last to the first."""
    codes = {code for mapping in mappings for source, text in mapping.items() for code in (source, ord(text[0]))}
    candidates = pl.Series([chr(code) for code in sorted(codes)])
    cycles = {}
    for code in codes:
        alike = candidates.filter(candidates.str.contains(rf"(?i)\x{{{code:x}}}")).to_list()
        if len(alike) > 1:
            cycles[code] = alike[(alike.index(chr(code)) + 1) % len(alike)]
    return cycles


def table(name: str, entry_type: str, entries: list[str]) -> str:
    lines = ["   "]
    for entry in entries:
        if len(lines[-1]) + len(entry) + 2 > LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {entry},"
    body = "\n".join(lines)
    return (
        f"static const {entry_type} {name}[] = {{\n{body}\n}};\n"
        f"const hr_unicode_table hr_unicode_{name} = {{{name}, sizeof {name}}};\n"
    )


def write(name: str, definitions: list[str]) -> None:
    origin = f"/* Generated by tools/{Path(__file__).name} from Polars {pl.__version__}. */"
    parts = [origin, '#include "plan/regex/unicode_tables.h"\n', "/* clang-format off */", *definitions]
    (FOLDER / name).write_text("\n".join(parts))


def main() -> None:
    mappings = {
        "upper": changes(CHARS.str.to_uppercase()),
        "lower": changes(CHARS.str.to_lowercase()),
        "title": changes(CHARS.str.to_titlecase()),
    }
    mappings["folding"] = folding_cycles(list(mappings.values()))
    names = f'const char hr_unicode_category_names[] = "{CATEGORIES}";\n'
    write(
        "unicode_properties.c",
        [names, table("properties", "u32", property_runs()), table("graphemes", "u32", grapheme_runs())],
    )
    write("unicode_normal_forms.c", normal_form_tables())
    write("unicode_cases.c", [table(name, "hr_case_run", case_runs(mapping)) for name, mapping in mappings.items()])


if __name__ == "__main__":
    main()
