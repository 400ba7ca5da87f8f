"""Checks README.md and docs/*.md: their code compiles, links resolve, and quotations are real."""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, List, Optional, Set, Tuple

PREAMBLES = Path(__file__).resolve().parent / "preambles"
ROOT = PREAMBLES.parents[2]

COMPILED = ("cpp", "c", "fortran")
# Any other name is an error, so that a block marked `c++` or `f90` cannot escape the compiler.
NOT_COMPILED = ("", "text", "console", "sh", "cmake", "diff", "make", "json", "yaml", "python")


@dataclass
class Block:
    """A fenced block, whose text begins on `line` of its page."""

    page: Path
    line: int
    language: str
    text: str = ""

    def located(self) -> str:
        return f'#line {self.line} "{self.page}"\n{self.text}'

    def is_whole_file(self) -> bool:
        return self.language == "fortran" or self.text.startswith("#include")

    def needs_cuda(self) -> bool:
        code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", self.text)
        return bool(re.search(r"<<<|__global__|\bcuda[A-Z]|<cuda", code))


@dataclass
class Page:
    path: Path
    blocks: List[Block] = field(default_factory=list)
    prose: List[Tuple[int, str]] = field(default_factory=list)

    def anchors(self) -> Set[str]:
        """The names that GitHub gives the headings."""
        names: Set[str] = set()
        for _, line in self.prose:
            if heading := re.match(r"#+ (.*)", line):
                name = stem = re.sub(r"[^\w -]", "", heading[1].strip().lower()).replace(" ", "-")
                repeats = 0
                while name in names:
                    repeats += 1
                    name = f"{stem}-{repeats}"
                names.add(name)
        return names


def read_page(path: Path) -> Page:
    page = Page(path)
    block: Optional[Block] = None
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        fence = re.match(r"\s*```(.*)", line)
        if block and fence:
            page.blocks.append(block)
            block = None
        elif block:
            block.text += line + "\n"
        elif fence:
            block = Block(path, number + 1, fence[1].strip())
            if block.language not in COMPILED + NOT_COMPILED:
                sys.exit(f"{path}:{number}: mark the block as one of {COMPILED + NOT_COMPILED}")
        else:
            page.prose.append((number, line))
    if block:
        sys.exit(f"{path}:{block.line - 1}: the block is never closed")
    return page


def broken_links(pages: List[Page]) -> Iterator[str]:
    anchors = {page.path: page.anchors() for page in pages}
    for page in pages:
        for number, line in page.prose:
            for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", re.sub(r"`[^`]*`", "", line)):
                name, _, anchor = link.partition("#")
                target = (page.path.parent / name).resolve() if name else page.path
                if not target.exists():
                    yield f"{page.path}:{number}: there is no {name}"
                elif anchor and anchor not in anchors.get(target, set()):
                    yield f"{page.path}:{number}: {target.name} has no heading for #{anchor}"


def false_quotations() -> Iterator[str]:
    """Each piece of a message in “…” must be in the sources. An ellipsis stands for a value."""
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.[ch]pp"))
    sources = re.sub(r'",?\s+"', "", sources)  # Joins the literals of one message.
    page = read_page(ROOT / "docs" / "troubleshooting.md")
    quotations = [(n, text) for n, line in page.prose for text in re.findall("“(.*?)”", line)]
    if not quotations:
        yield f"{page.path}: it quotes no message"
    for number, text in quotations:
        for piece in text.split("…"):
            if piece.strip() not in sources:
                yield f"{page.path}:{number}: no message says '{piece.strip()}'"


def function_of(fragments: List[Block], suffix: str) -> str:
    """A page's preamble, then its fragments as one function. Each sees the names before it."""
    preamble = PREAMBLES / (fragments[0].page.stem + suffix)
    include = f'#include "{preamble}"\n' if preamble.exists() else ""
    scopes = "".join("{\n" + block.located() for block in fragments)
    return f"{include}void fragments(void)\n{scopes}{'}' * len(fragments)}\n"


def translation_units(language: str, pages: List[List[Block]]) -> Iterator[str]:
    yield from (block.located() for blocks in pages for block in blocks if block.is_whole_file())
    by_page = ([block for block in blocks if not block.is_whole_file()] for blocks in pages)
    fragments = [blocks for blocks in by_page if blocks]
    if language == "c":
        for blocks in fragments:
            yield f'#include "{PREAMBLES}/common.h"\n' + function_of(blocks, ".h")
    elif fragments:
        # The headers take nearly all of the time, so the pages share one reading of them.
        yield f'#include "{PREAMBLES}/common.hpp"\n' + "".join(
            f"namespace page_{index} {{\n{function_of(blocks, '.hpp')}}}\n"
            for index, blocks in enumerate(fragments)
        )


def choose_blocks(page: Page, language: str, cuda: str) -> List[Block]:
    blocks = [block for block in page.blocks if block.language == language]
    for_cuda = [block for block in blocks if block.needs_cuda()]
    if cuda == "only":
        return blocks if for_cuda else []
    if cuda == "no":
        for block in for_cuda:
            print(f"{block.page}:{block.line}: left to a compiler with CUDA")
            blocks.remove(block)
    return blocks


def compiler_errors(pages: List[Page], language: str, cuda: str, command: str) -> Iterator[str]:
    chosen = [choose_blocks(page, language, cuda) for page in pages]
    if not any(chosen):
        yield f"The manual has no such block of {language}."
    arguments = [argument for argument in command.split(";") if argument]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "manual." + ("F90" if language == "fortran" else language))
        for unit in translation_units(language, chosen):
            source.write_text(unit, encoding="utf-8")
            if subprocess.run([*arguments, source.name], cwd=scratch, check=False).returncode:
                yield "The code above does not compile."
    print(f"Blocks given to the compiler: {sum(map(len, chosen))}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("links", "quotations", *COMPILED))
    parser.add_argument("--compiler", default="", help="its command line, as a CMake list")
    parser.add_argument("--cuda", choices=("no", "yes", "only"), default="yes",
                        help="whether to take blocks that need CUDA, or only pages that have one")
    options = parser.parse_args()

    pages = [read_page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
    if options.check == "links":
        faults = list(broken_links(pages))
    elif options.check == "quotations":
        faults = list(false_quotations())
    else:
        faults = list(compiler_errors(pages, options.check, options.cuda, options.compiler))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
