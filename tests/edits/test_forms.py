import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.edits.blocks import layout
from discover.edits.forms import essence, new_fault, syntax_fault
from discover.edits.grafts import graft
from discover.edits.replies import intent_of

ALIKE = [
    ("a.py", "x = f(1, 'a')\n", '# why\nx = f(\n    1,\n    "a",  # b\n)\n\n'),
    ("a.cpp", "int f(int a) { return a + 1; }", "/* why */\nint f( int a )\n{\n  return a+1; // b\n}\n"),
    ("a.rs", 'fn f() { g("a"); }', 'fn f() {\n    // why\n    g("a");\n}'),
    ("a.R", "x <- 1\ny <- 2\n", "x  <- 1 # why\n\n  y <- 2\n"),
]
UNLIKE = [
    ("a.py", "def f():\n    'Be brief.'\n", "def f():\n    'Be bold.'\n"),  # a docstring may be a prompt
    ("a.py", "x = 1", "x = 1.0"),
    ("a.py", "if a:\n    b\nc\n", "if a:\n    b\n    c\n"),
    ("a.py", "# cython: boundscheck=True\nx = 1", "# cython: boundscheck=False\nx = 1"),
    ("a.c", "y = a + +b;", "y = a++ + b;"),
    ("a.c", "y = a - -b;", "y = a--b;"),
    ("a.c", 's = "a  // b";', 's = "a // b";'),
    ("a.cu", "#pragma unroll 4\nint x;", "#pragma unroll 8\nint x;"),
    ("a.c", "#include <a.h>\n", "#include <b.h>\n"),
    ("a.go", "//go:noinline\nfunc f() {}", "func f() {}"),
    ("a.js", "return\nx", "return x"),
    ("a.c", '#define HOME "http://a"\n', '#define HOME "http://b"\n'),
    ("a.c", '#define S \\\n  "/*1*/"\n', '#define S \\\n  "/*2*/"\n'),
    ("a.c", "#if 0 || A\nint b = 1;\n#endif\n", "#if 0 || A\nint b = 2;\n#endif\n"),
    ("a.c", "// a \\\nx = 1;", "// a\nx = 1;"),
    ("a.c", "#define A 1\n+2", "#define A 1 +2"),
    ("a.h", 'auto s = R"(a" // 1)";', 'auto s = R"(a" // 2)";'),
    ("a.R", 'x <- r"(a" # 1)"', 'x <- r"(a" # 2)"'),
    ("a.js", "if (a) /x  y/.test(s)", "if (a) /x y/.test(s)"),
    ("a.js", "f(<a>http://x</a>)", "f(<a>http://y</a>)"),
    ("a.go", '// #define A 1\nimport "C"', '// #define A 2\nimport "C"'),
    ("a.py", "# coding: latin-1\nx = 'é'", "x = 'é'"),
    ("a.cs", 's = $"{d["a//1"]}";', 's = $"{d["a//2"]}";'),
    ("a.rs", 'f(cr#"a" // 1"#);', 'f(cr#"a" // 2"#);'),
    ("a.js", "x = a++ / 2; s = '/ //1'", "x = a++ / 2; s = '/ //2'"),
    ("a.txt", "Be brief. # really", "Be brief."),
    ("Makefile", "a:\n\tb", "a:\n b"),
]


@pytest.mark.parametrize(("name", "one", "other"), ALIKE + UNLIKE)
def test_only_comments_and_layout_are_overlooked(name, one, other):
    assert (essence(one, name) == essence(other, name)) == ((name, one, other) in ALIKE)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.py", "x = (1,\n", "never closed, on line 1"),
        ("a.cpp", "int f() {\n  g(1];\n}", "`]` on line 2"),
        ("a.rs", "fn f() {\n", "`{` on line 1 is never closed"),
        ("a.cpp", "char a = '{'; // (\nauto s = R\"(])\";", None),
        ("a.rs", "fn f<'a>(x: &'a str) -> char { '}' }", None),
        ("a.c", "#if A\nif (a) {\n#else\nif (b) {\n#endif\n}", None),
        ("a.c", "#if A\nif (a) {\n#endif\n#if !A\nif (b) {\n#endif\n}", None),
        ("a.c", "#define EACH(i) for (;; i++) {\nvoid f() { EACH(i) } }", None),
        ("a.rs", "macro_rules! m { ($($x:expr),*) => { $(f($x);)* } }", None),
        ("a.js", "if (a) /[(]/.test(s)", None),
        ("a.R", 'x <- r"(" ()"', None),
        ("a.R", "# if it fails\nf(", "never closed"),
        ("a.js", "x = `${{a: 2}.a}//`", None),
        ("a.cpp", "int f(int a /* ) { */)\n{ return 1; }", None),
        ("a.cu", "void f(int a, // of (n)\n  int b /* (m) */,\n  int c // 1)\n) {}", None),
        ("a.sh", "case $x in a) ;; esac", None),
    ],
)
def test_syntax(name, text, fault):
    found = syntax_fault(text, name)
    assert fault in found if fault else found is None


@given(*[st.sampled_from(["", "// 1)\n", "// (n) {\n", "/* a(b) { */", "// it's\n", '/* " */'])] * 3)
def test_a_comment_anywhere_in_a_signature_is_only_a_comment(first, second, third):
    def kernel(*comments):
        return "void f(int a, {} int b {}) {} {{ g(1'000, '\"'); }}".format(*comments)

    assert syntax_fault(kernel(first, second, third), "a.cu") is None
    assert essence(kernel(first, second, third), "a.cu") == essence(kernel("", "", ""), "a.cu")


def test_a_file_that_works_without_parsing_is_not_checked():
    assert new_fault({"a.py": "Be brief!"}, {"a.py": "Be bold!"}) is None
    assert new_fault({"a.py": "x"}, {"a.py": "x", "b.py": "Be bold!"}).startswith("In b.py: SyntaxError")


@given(st.text("ab1 \n#/*\"'({[]})\\\0", max_size=40), st.sampled_from(["a.py", "a.c", "a.rs", "a.js", "a.R"]))
def test_any_text_has_an_essence_and_a_verdict(text, name):
    assert isinstance(essence(text, name), str) and isinstance(syntax_fault(text, name), str | None)


@pytest.mark.parametrize(
    ("base", "stock", "scion", "merged"),
    [
        ("f(1.5, -2)\n", "f(1.25, -2)\n", "f(1.5, g(-2))\n", "f(1.25, g(-2))\n"),
        ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", "a\nx\ny\nb\n"),
        ("a = 1e-3\n", "a = 2e-3\n", "a = 1e-4\n", "a = 1e-4\n"),
        ("a\nb(1)\nc\n", "a\nb(2)\nc\n", "a\nc\n", "a\nc\n"),
    ],
)
def test_a_graft_keeps_both_changes_and_the_scion_wins_a_clash(base, stock, scion, merged):
    assert graft({"a": base}, {"a": stock}, {"a": scion, "new": "z"}) == {"a": merged, "new": "z"}


@given(*[st.text("ab1.- \n", max_size=30)] * 2)
def test_a_graft_of_one_change_is_that_change(base, changed):
    base, changed = {"a": base}, {"a": changed}
    assert graft(base, base, changed) == graft(base, changed, base) == graft(base, changed, changed) == changed


TWO_BLOCKS = layout("a\n# EVOLVE-BLOCK-START\n# EVOLVE-BLOCK-END\nb\n# EVOLVE-BLOCK-START\n# EVOLVE-BLOCK-END\n")
block = st.lists(st.sampled_from(["a\n", "b\n", "\n", "a b\n", "# c\n"]), max_size=4).map("".join)


@given(*[st.tuples(block, block).map(TWO_BLOCKS.fill)] * 3)
def test_no_graft_changes_fixed_text(base, stock, scion):
    assert layout(graft({"a": base}, {"a": stock}, {"a": scion})["a"]).fixed == TWO_BLOCKS.fixed


def test_a_long_program_is_grafted_unless_it_changes_throughout():
    base = "".join(f"x{i} = {i}\n" for i in range(15_000))

    def grafted(stock, scion):
        return graft({"a": base}, {"a": stock}, {"a": scion})["a"]

    early, everywhere = base.replace("= 7\n", "= 0\n"), base.replace("3\n", "2\n")
    assert grafted(early, base.replace("= 9000\n", "= 1\n")) == early.replace("= 9000\n", "= 1\n")
    assert grafted(base.replace("5\n", "6\n"), everywhere) == everywhere


def test_an_intent_is_the_prose_before_the_code():
    assert intent_of("Use a\nheap.\n<<<<<<< SEARCH\nx") == intent_of("Use a heap.\n```python\nx\n```") == "Use a heap."
    assert len(intent_of("word " * 10_000)) <= 240
