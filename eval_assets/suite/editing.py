"""Adding to a suite.yaml as text, so that every other byte of it, comments included, stays as the user wrote it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.suite.loading import parse_model
from eval_assets.suite.project import Project, Suite, SuiteFolder
from eval_assets.suite.references import written_problems


def flow(value: Any) -> str:
    """A value as one line of YAML."""
    line = yaml.safe_dump([value], default_flow_style=True, width=float("inf"), allow_unicode=True, sort_keys=False)
    if line.count("\n") > 1:
        line = yaml.safe_dump([value], default_flow_style=True, width=float("inf"), sort_keys=False, default_style='"')
    return line.strip()[1:-1]


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _end(node: yaml.Node) -> int:
    """Where a node's own text ends. A block's mark runs on over the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _nested(keys: Sequence[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _lines(keys: Sequence[str], value: Any, indent: int) -> str:
    heads = [f"{' ' * (indent + 2 * depth)}{flow(key)}:" for depth, key in enumerate(keys)]
    return "\n".join(heads) + f" {flow(value)}\n"


class SuiteEditor:
    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name = project, name
        self.path: Path = project.suite_dir(name) / "suite.yaml"
        self._saved = self._on_disk()
        self._encoding = yaml.reader.Reader(self._saved).encoding or "utf-8"
        text = self._saved.decode(self._encoding)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text.replace("\r\n", "\n").removesuffix("\n") + "\n" if text else ""

    def set(self, keys: Sequence[str], value: Any) -> None:
        """Give the key at this path a value, adding the keys that are not there."""
        node, rest = self._find(keys)
        if node is None:
            self.text += _lines(rest, value, 0)
        elif not rest or isinstance(node, yaml.ScalarNode):
            self._replace(node, _nested(rest, value))
        elif _is_block(node):
            self._add_lines(node, _lines(rest, value, node.value[0][0].start_mark.column))
        else:
            self._add_in_flow(node, flow(_nested(rest, value))[1:-1])

    def append(self, keys: Sequence[str], value: str) -> None:
        """Add to a setting that takes one value or a list."""
        node, rest = self._find(keys)
        if node is None or rest or node.tag.endswith(":null"):
            self.set(keys, value)
        elif isinstance(node, yaml.ScalarNode):
            self._replace(node, [node.value, value])
        elif _is_block(node):
            self._add_lines(node, f"{' ' * node.start_mark.column}- {flow(value)}\n")
        else:
            self._add_in_flow(node, flow(value))

    def suite(self) -> Suite:
        """The suite as it will be once saved."""
        shown = f"{self.project.show(self.path)} (as it would become; it is unchanged)"
        written = parse_model(self.text.encode(), shown, self.project.schema, written_problems)
        return SuiteFolder(self.project, self.name).as_written(written)

    def content(self) -> bytes | None:
        """What to save, or None if nothing has changed. Raises unless it is a valid suite that loses no other edit."""
        self.suite()
        if (content := self.text.replace("\n", self._newline).encode(self._encoding)) == self._saved:
            return None
        if self._on_disk() != self._saved:
            raise InputError(f"{self.project.show(self.path)} was edited while this command ran. Run it again.")
        return content

    def save(self) -> None:
        if content := self.content():
            with replacing(self.path) as scratch:
                scratch.write_bytes(content)

    def _on_disk(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _find(self, keys: Sequence[str]) -> tuple[yaml.Node | None, Sequence[str]]:
        """The deepest node on the path, and the keys below it that are not there."""
        node = yaml.compose(self.text, yaml.SafeLoader)
        for depth, name in enumerate(keys):
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            entry = next((entry for entry in entries if entry[0].value == name), None)
            if entry is None:
                return node, keys[depth:]
            key, node = entry
            if self.text[node.start_mark.index :].startswith("&"):
                raise self._by_hand(key.value)
        return node, ()

    def _by_hand(self, key: str) -> InputError:
        shown = self.project.show(self.path)
        return InputError(f"{shown}: `{key}` needs an addition, but a YAML anchor shares it. Write it out in full.")

    def _replace(self, node: yaml.Node, value: Any) -> None:
        start, end = node.start_mark.index, _end(node)
        before, after = " " * (start == end), "\n" * self.text[start:end].endswith("\n")
        self.text = self.text[:start] + before + flow(value) + after + self.text[end:]

    def _add_lines(self, node: yaml.Node, lines: str) -> None:
        at = self.text.index("\n", max(_end(node), self._last_alias(node)) - 1) + 1
        self.text = self.text[:at] + lines + self.text[at:]

    def _add_in_flow(self, node: yaml.Node, entry: str) -> None:
        last = node.value[-1] if node.value else None
        at = max(_end(last[1] if isinstance(last, tuple) else last), self._last_alias(node)) if last else _end(node) - 1
        self.text = self.text[:at] + (", " if last else "") + entry + self.text[at:]

    def _last_alias(self, node: yaml.Node) -> int:
        """An alias has no node of its own: it stands for the anchor's, further up."""
        ends = (t.end_mark.index for t in yaml.scan(self.text) if isinstance(t, yaml.AliasToken) and t.end_mark)
        limit = node.end_mark.index if node.end_mark else 0
        return max((end for end in ends if end <= limit), default=0)


def with_outputs(suite: Suite, path: Path) -> Suite:
    """The suite with this file among its outputs, once the file exists. suite.yaml is changed if need be."""
    if not path.exists() or path in suite.files(suite.config.outputs):
        return suite
    editor = SuiteEditor(suite.project, suite.name)
    editor.append(["outputs"], path.relative_to(suite.dir).as_posix())
    editor.save()
    return editor.suite()
