"""Converts functions: their parameters, their statements, and everything that they call."""

from functools import partial

from clang import cindex

from clangpass.frontend import libclang, tree
from clangpass.frontend.cuda_calls import is_clangs_barrier
from clangpass.frontend.expressions import ExpressionConverter, is_written_expression
from clangpass.frontend.lexer import header_of, tokenize
from clangpass.frontend.libclang import Cursor, Unit, is_expression, is_statement, kind_of, span
from clangpass.frontend.name_readers import find_name_readers
from clangpass.frontend.origins import Origins
from clangpass.frontend.tree import Expr, Function, Kind, Node, Stmt, Type, Variable
from clangpass.frontend.types import convert_type

_JUMPS = {"BREAK_STMT": "break", "CONTINUE_STMT": "continue", "GOTO_STMT": "goto", "LABEL_STMT": "label"}
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
_FUNCTIONS = ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION")
_TYPE_NAMING = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL", "ENUM_DECL", "STATIC_ASSERT", "NAMESPACE_ALIAS")
_NOT_IN_AGGREGATES = ("CONSTRUCTOR", "DESTRUCTOR", "CXX_BASE_SPECIFIER", "FUNCTION_TEMPLATE", *_CLASSES)
_COMPARING = ("operator==", "operator!=", "operator<=>")
_USING = ("USING_DIRECTIVE", "USING_DECLARATION")
_CALL_SITE = ("__builtin_FUNCTION", "__builtin_LINE", "__builtin_COLUMN", "source_location")
_PUBLIC = cindex.AccessSpecifier.PUBLIC
_STATIC_STORAGE = (cindex.StorageClass.STATIC, cindex.StorageClass.EXTERN)


class Program:
    """The functions of one file, each converted once."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._functions: dict[int, list[tuple[Cursor, Function]]] = {}
        self._origins = Origins(unit, self.function)
        self._name_readers = find_name_readers(unit)

    def function(self, declaration: Cursor) -> Function:
        cursor = declaration.get_definition() or declaration
        known = self._functions.setdefault(cursor.hash, [])
        for other, function in known:
            if other == cursor:
                return function
        function = self._signature(cursor)
        known.append((cursor, function))
        _BodyConverter(self).fill(function, cursor)
        return function

    def _signature(self, cursor: Cursor) -> Function:
        kind = kind_of(cursor)
        function = Function(cursor.spelling, cursor.location.offset, convert_type(self.unit, cursor.result_type))
        is_library = self.unit.is_intrinsic(cursor.canonical) and self.unit.source.in_library(function.offset)
        function.is_intrinsic = is_library or cursor.spelling.startswith("__builtin_")
        function.is_intrinsic |= is_clangs_barrier(self.unit.source, function)
        function.is_constructor = kind == "CONSTRUCTOR"
        function.name_readers = self._name_readers
        function.find_origin = partial(self._origins.of, cursor)
        if kind in _FUNCTIONS:
            function.is_member = True
            function.is_lambda = cursor.semantic_parent.spelling.startswith("(lambda")
            owner = convert_type(self.unit, cursor.semantic_parent.type)
            is_special = function.is_constructor or cursor.spelling == "operator="
            function.is_trivial = is_special and cursor.is_default_method() and owner.kind is Kind.PLAIN_RECORD
            function.is_const_method = cursor.is_const_method()
            function.is_virtual = cursor.is_virtual_method()
        return function


class _BodyConverter(ExpressionConverter):
    def __init__(self, program: Program) -> None:
        super().__init__(program.unit)
        self._program = program

    def function(self, declaration: Cursor) -> Function:
        return self._program.function(declaration)

    def fill(self, function: Function, cursor: Cursor) -> None:
        children = list(cursor.get_children())
        # An implicit member's parameters are not among its children, and a template's are not its arguments.
        parameters = list(cursor.get_arguments()) or [child for child in children if kind_of(child) == "PARM_DECL"]
        function.parameters = [self._variable(parameter) for parameter in parameters]
        for parameter in function.parameters:
            if parameter.value is not None:
                default = self.source.text[parameter.start : max(parameter.end, parameter.value.end)]
                function.reads_call_site |= any(word in default for word in _CALL_SITE)
        # The toolkit's own templates are large and opaque to us. The check on PTX sees what they do.
        if function.is_intrinsic or function.is_trivial or self.source.in_toolkit(function.offset):
            return
        function.error = self.unit.first_error(*span(cursor))
        if libclang.is_invalid(cursor):
            function.error = function.error or tree.ParseError(
                f"the declaration of '{function.name}' is invalid", function.offset
            )
        if function.is_constructor and not parameters and cursor.is_default_method():
            self._fill_from_fields(function, cursor.semantic_parent)
        elif function.name in _COMPARING and children and self.source.text[span(children[-1])[0]] != "{":
            return  # it is defaulted, so its statements have no text
        elif children and kind_of(children[-1]) == "COMPOUND_STMT":
            initializers = [self.expression(child) for child in children[:-1] if is_written_expression(child)]
            body = self._statement(children[-1])
            function.body = Node(body.start, body.end, [*initializers, body]) if function.is_constructor else body

    def _fill_from_fields(self, constructor: Function, owner: Cursor) -> None:
        members = list(owner.get_children())
        fields = [self._field(each) for each in members if kind_of(each) == "FIELD_DECL"]
        constructor.body = Node(*span(owner), [each.value for each in fields if each.value])
        is_open = all(each.access_specifier is _PUBLIC for each in members if kind_of(each) == "FIELD_DECL")
        if (
            is_open
            and kind_of(owner) != "UNION_DECL"
            and not any(kind_of(each) in _NOT_IN_AGGREGATES for each in members)
        ):
            constructor.fields = fields

    def _field(self, cursor: Cursor) -> Variable:
        declared = Type(Kind.OPAQUE) if cursor.is_bitfield() else convert_type(self.unit, cursor.type)
        values = [each for each in self.nodes(cursor) if isinstance(each, Expr) and each.start > cursor.location.offset]
        value = values[-1] if values else None
        return Variable(*span(cursor), list(values), cursor.spelling, cursor.location.offset, declared, value)

    def nodes(self, cursor: Cursor) -> list[Node]:
        found: list[Node] = []
        for child in cursor.get_children():
            kind = kind_of(child)
            if is_expression(child):
                if is_written_expression(child):
                    found.append(self.expression(child))
            elif is_statement(child):
                found.append(self._statement(child))
            elif kind in ("VAR_DECL", "PARM_DECL"):
                found.append(self._variable(child))
            elif kind in _CLASSES:
                found.append(tree.NestedScope(*span(child), self.nodes(child), Type(Kind.OPAQUE), False))
            else:
                found.extend(self.nodes(child))
        return found

    def _variable(self, cursor: Cursor) -> Variable:
        start, end = span(cursor)
        declared = Type(Kind.OPAQUE) if libclang.is_invalid(cursor) else convert_type(self.unit, cursor.type)
        variable = Variable(start, end, [], cursor.spelling, cursor.location.offset, declared)
        variable.is_parameter = kind_of(cursor) == "PARM_DECL"
        if variable.is_parameter and declared.kind is Kind.ARRAY:
            variable.type = Type(Kind.POINTER, element=declared.element)
        elif declared.kind is Kind.ARRAY and not self.source.spelling(variable.name_offset, end).startswith(
            f"{variable.name}["
        ):
            variable.type = Type(Kind.OPAQUE)  # `auto p = a` for a parameter `int a[]` looks like an array too
        if not variable.is_parameter:
            variable.is_static = cursor.storage_class in _STATIC_STORAGE
            variable.is_extern = cursor.storage_class == cindex.StorageClass.EXTERN
            variable.is_shared = self.is_shared(cursor)
        self.variables[variable.name_offset] = variable
        variable.children = self.nodes(cursor)
        last = variable.children[-1] if variable.children else None
        if isinstance(last, Expr) and libclang.initializer_of(cursor) is not None:
            variable.value = last
        return variable

    def _statement(self, cursor: Cursor) -> Stmt:
        start, end = span(cursor)
        if is_expression(cursor):
            expression = self.expression(cursor)
            return tree.ExprStmt(start, self._past_semicolon(end), [expression], expression)
        kind = kind_of(cursor)
        if kind == "COMPOUND_STMT":
            statements = [self._statement(child) for child in cursor.get_children()]
            return tree.Block(start, end, list(statements), statements)
        if kind == "DECL_STMT":
            return self._declaration(cursor)
        if kind == "IF_STMT":
            return self._if(cursor)
        if kind in ("FOR_STMT", "WHILE_STMT"):
            return self._loop(cursor)
        if kind == "DO_STMT" and len(parts := list(cursor.get_children())) == 2:
            body, condition = self._statement(parts[0]), self.expression(parts[1])
            return tree.DoLoop(start, self._past_semicolon(end), [body, condition], body, condition)
        children = self.nodes(cursor)
        if kind == "UNEXPOSED_STMT" and len(children) == 1 and isinstance(children[0], tree.Loop | tree.DoLoop):
            children[0].start = start
            return children[0]
        if kind == "RETURN_STMT":
            value = children[0] if children and isinstance(children[0], Expr) else None
            return tree.Return(start, self._past_semicolon(end), children, value)
        end = end if kind == "NULL_STMT" else self._past_semicolon(end)
        if kind in _JUMPS:
            return tree.Jump(start, end, children, _JUMPS[kind])
        return tree.OtherStmt(start, end, children, kind.removesuffix("_STMT").lower())

    def _past_semicolon(self, end: int) -> int:
        """clang ends most statements before their semicolon."""
        if self.source.text[end - 1] == ";":
            return end
        semicolon = self.source.text.find(";", end)
        following = tokenize(self.source.text, end, semicolon + 1) if semicolon >= 0 else []
        return following[0].end if following and following[0].text == ";" else end

    def _declaration(self, cursor: Cursor) -> Stmt:
        kinds = {kind_of(child) for child in cursor.get_children()}
        children = self.nodes(cursor)
        if kinds == {"VAR_DECL"} or kinds <= {*_TYPE_NAMING, *_USING}:
            variables = [each for each in children if isinstance(each, Variable)]
            # clang starts the later variables of `__shared__ int a, b` at their names.
            specifiers = self.source.spelling(span(cursor)[0], variables[0].name_offset) if variables else ""
            for variable in variables if "__attribute__((shared))" in specifiers.partition("*")[0] else ():
                variable.is_shared = True
            return tree.Declaration(*span(cursor), children, variables)
        return tree.OtherStmt(*span(cursor), children, "declaration")

    def _parts(self, cursor: Cursor, header_end: int) -> tuple[list[Node], list[Stmt]]:
        """What stands inside a statement's parentheses, and the statements after them."""
        header: list[Node] = []
        bodies = []
        for child in cursor.get_children():
            if span(child)[0] >= header_end:
                bodies.append(self._statement(child))
            elif kind_of(child) == "VAR_DECL":
                header.append(self._variable(child))
            else:
                header.append(self.expression(child) if is_expression(child) else self._statement(child))
        return header, bodies

    def _if(self, cursor: Cursor) -> Stmt:
        start, end = span(cursor)
        semicolons, header_end = header_of(self.source.tokens(start, end))
        header, bodies = self._parts(cursor, header_end)
        end = max([end, *(body.end for body in bodies)])
        if semicolons or len(header) != 1 or not isinstance(header[0], Expr) or not bodies:
            return tree.OtherStmt(start, end, [*header, *bodies], "if")
        is_constexpr = self.source.tokens(start, header[0].start)[1].text == "constexpr"
        otherwise = bodies[1] if len(bodies) > 1 else None
        return tree.If(start, end, [*header, *bodies], header[0], bodies[0], otherwise, is_constexpr)

    def _loop(self, cursor: Cursor) -> Stmt:
        start, end = span(cursor)
        semicolons, header_end = header_of(self.source.tokens(start, end))
        header, bodies = self._parts(cursor, header_end)
        end = max([end, *(body.end for body in bodies)])
        if len(bodies) != 1 or any(isinstance(part, Variable) for part in header):
            return tree.OtherStmt(start, end, [*header, *bodies], "loop")
        init_end, condition_end = semicolons or (start, header_end)
        init: Stmt | None = None
        condition = step = None
        for part in header:
            if isinstance(part, Stmt):
                init = part
            elif isinstance(part, Expr) and part.start < init_end:
                init = tree.ExprStmt(part.start, init_end + 1, [part], part)
            elif isinstance(part, Expr) and part.start < condition_end:
                condition = part
            elif isinstance(part, Expr):
                step = part
        children: list[Node] = [part for part in (init, condition, step, bodies[0]) if part is not None]
        return tree.Loop(start, end, children, init, condition, step, bodies[0], header_end)
