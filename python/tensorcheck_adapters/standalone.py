"""Makes a program of a few statements, with only as much of a library's set-up as they need."""

import ast
import copy
import inspect
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.NamedExpr)


def standalone(header: str, helpers: Mapping[str, Callable[..., Any]], statements: str) -> str:
    definitions = {name: _definition_of(helper) for name, helper in helpers.items()}
    body = _Inliner(definitions).visit(ast.parse(statements))
    needed: dict[str, ast.FunctionDef] = {}
    while (
        missing := _names_in([body, *needed.values()]).keys() & definitions.keys() - needed.keys()
    ):
        needed |= {name: definitions[name] for name in missing}
    kept = [definition for name, definition in definitions.items() if name in needed]
    set_up = "\n".join(filter(None, [_needed_of(header, [body, *kept]), *map(ast.unparse, kept)]))
    return f"{set_up}\n\n{ast.unparse(body)}\n"


def _definition_of(function: Callable[..., Any]) -> ast.FunctionDef:
    """Without its docstring, and its annotations, whose types a reproducer does not import."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    assert isinstance(definition, ast.FunctionDef)
    if ast.get_docstring(definition):
        del definition.body[0]
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return definition


def _names_in(trees: Iterable[ast.AST]) -> Counter[str]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    return Counter(node.id for node in nodes if isinstance(node, ast.Name))


def _needed_of(header: str, users: list[ast.AST]) -> str:
    """The header without the imports and variables that nothing uses."""
    kept: list[ast.stmt] = []
    for statement in reversed(ast.parse(header).body):
        used = _names_in([*users, *kept])
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            statement.names = [
                each for each in statement.names if _is_wanted(statement, each, used)
            ]
            is_needed = bool(statement.names)
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            is_needed = statement.targets[0].id in used
        else:
            is_needed = True
        if is_needed:
            kept.insert(0, statement)
    return "\n".join(map(ast.unparse, kept))


def _is_wanted(statement: ast.Import | ast.ImportFrom, name: ast.alias, used: Counter[str]) -> bool:
    """A library may be imported for what that does, as when it registers a device."""
    module = statement.module if isinstance(statement, ast.ImportFrom) else name.name
    is_part = "." in name.name and name.asname is not None
    is_inert = module in sys.stdlib_module_names or module == "numpy" or is_part
    return not is_inert or (name.asname or name.name) in used


class _Inliner(ast.NodeTransformer):
    """Puts the expression of each helper that has nothing else in the place of its calls."""

    def __init__(self, definitions: Mapping[str, ast.FunctionDef]) -> None:
        self._definitions = definitions

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        helper = self._definitions.get(node.func.id) if isinstance(node.func, ast.Name) else None
        body = helper.body if helper else []
        if not helper or not isinstance(body[0], ast.Return) or not body[0].value:
            return node
        parameters, uses = [each.arg for each in helper.args.args], _names_in(body)
        is_plain_call = (
            len(parameters) == len(node.args)
            and not (helper.args.vararg or helper.args.kwarg or node.keywords)
            and not any(isinstance(each, ast.Starred) for each in node.args)
            and not any(isinstance(each, _SCOPES) for each in ast.walk(body[0]))
        )
        arguments = dict(zip(parameters, node.args, strict=False))
        computes_twice = any(
            uses[name] != 1 and not isinstance(given, (ast.Name, ast.Constant, ast.Attribute))
            for name, given in arguments.items()
        )
        if not is_plain_call or computes_twice:
            return node
        inlined: ast.AST = _Substitution(arguments).visit(copy.deepcopy(body[0].value))
        return inlined


class _Substitution(ast.NodeTransformer):
    def __init__(self, arguments: Mapping[str, ast.expr]) -> None:
        self._arguments = arguments

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._arguments.get(node.id, node)
