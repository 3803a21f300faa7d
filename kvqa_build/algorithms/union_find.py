"""An incremental union-find over string ids."""

from collections.abc import Iterator


class UnionFind:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def find_root(self, node: str) -> str:
        """Return the representative of the set that contains `node`. An unknown node becomes a set of its own."""
        parents = self._parents
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]  # path halving
            node = parents[node]
        return node

    def union(self, left: str, right: str) -> str:
        """Merge the sets of both nodes. Return the new root, which is the root of `right`."""
        root = self.find_root(right)
        self._parents[self.find_root(left)] = root
        return root

    def iterate_roots(self) -> Iterator[tuple[str, str]]:
        """Yield (node, root) for every node."""
        return ((node, self.find_root(node)) for node in self._parents)
