"""The tests that selectors are made of, and the search that runs them."""

from collections.abc import Callable, Iterator

from toolcrib.sandbox.javascript.helpers.html.tree import DOCUMENT, Node, Pages

_MOST_REMEMBERED = 100_000


class Search:
    """One query below `root`. As in Jsoup, the root can match, and its ancestors are not seen."""

    def __init__(self, pages: Pages, root: Node) -> None:
        self.pages = pages
        self.root = root
        self._reached: dict[tuple[object, Node], bool] = {}
        self._places: tuple[dict[Node, tuple[int, int]], ...] = ({}, {})

    def find(self, test: "Test") -> Iterator[Node]:
        return (node for node in self.root.elements() if self.passes(test, node))

    def below(self, root: Node) -> "Search":
        inner = Search(self.pages, root)
        inner._places = self._places
        return inner

    def passes(self, test: "Test", node: Node) -> bool:
        self.pages.session.check()
        return test(self, node)

    def step(self, node: Node, upward: bool) -> Node | None:
        if upward:
            return None if node is self.root else node.parent
        return next(node.siblings(forward=False), None)

    def reaches(self, test: "Test", start: Node, upward: bool) -> bool:
        """Whether an ancestor, or an earlier sibling, passes. Remembering keeps this linear."""
        visited = []
        found = False
        node: Node | None = start
        while not found and node is not None:
            if (test, node) in self._reached:
                found = self._reached[test, node]
                break
            visited.append(node)
            node = self.step(node, upward)
            found = node is not None and self.passes(test, node)
        if len(self._reached) > _MOST_REMEMBERED:
            self._reached.clear()
        self._reached.update(((test, seen), found) for seen in visited)
        return found

    def place(self, node: Node, of_type: bool = False) -> tuple[int, int]:
        """The element's position among its siblings, from 1: from the start, and from the end."""
        places = self._places[of_type]
        if node not in places:
            groups: dict[str, list[Node]] = {}
            for sibling in node.parent.children() if node.parent else [node]:
                groups.setdefault(sibling.tag if of_type else "", []).append(sibling)
            for group in groups.values():
                places.update((one, (at + 1, len(group) - at)) for at, one in enumerate(group))
        return places[node]


Test = Callable[[Search, Node], bool]


def all_of(tests: list[Test]) -> Test:
    if len(tests) == 1:
        return tests[0]
    return lambda search, node: all(search.passes(test, node) for test in tests)


def any_of(tests: list[Test]) -> Test:
    if len(tests) == 1:
        return tests[0]
    return lambda search, node: any(search.passes(test, node) for test in tests)


def is_root(search: Search, node: Node) -> bool:
    return node is search.root


def combined(left: Test, combinator: str, right: Test) -> Test:
    upward = combinator in " >"

    def test(search: Search, node: Node) -> bool:
        if not right(search, node):
            return False
        if combinator in " ~":
            return search.reaches(left, node, upward)
        neighbour = search.step(node, upward)
        return neighbour is not None and left(search, neighbour)

    return test


def has(inner: Test, *, sideways: bool) -> Test:
    def test(search: Search, node: Node) -> bool:
        below = search.below(node)
        tops = [node, *node.siblings(forward=True)] if sideways else [node]
        others = (other for top in tops for other in top.elements() if other is not node)
        return any(below.passes(inner, other) for other in others)

    return test


def nth(step: int, offset: int, *, from_end: bool, of_type: bool) -> Test:
    def test(search: Search, node: Node) -> bool:
        if node.parent is None or node.parent.tag == DOCUMENT:
            return False
        distance = search.place(node, of_type)[from_end] - offset
        return distance == 0 if step == 0 else distance % step == 0 and distance // step >= 0

    return test
