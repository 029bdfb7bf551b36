#!/usr/bin/env python3
"""An engine for the language without lists, as lockstep's `docs/language.md` defines it.

    lockstep check --seed 1 --without lists --engine-server 'python3 engine.py'
    lockstep check --seed 1 --without lists --cases 100 --engine 'python3 engine.py'

With a file it runs that case. With none it serves: it reads a case's path from each line, and ends
each answer with `done`. With `--broken`, `floor(-0)` is `0`, as Python's own `math.floor` has it.

lockstep sends only valid programs, so nothing is checked. The parser turns each expression and
statement straight into a closure over `env`, which maps the names in scope to their values.
"""

import json
import math
import operator
import re
import sys

TOKEN = re.compile(r"#.*|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\w+|\.\.|[<>=!]=|&&|\|\||[^\s;]|[\n;]")
# The keys of `env` that no program can spell.
WORK, LIMIT = "#work", "#limit"


class Fault(Exception):
    """Rolls the event back. Its argument is the fault's kind."""


class Break(Exception):
    """Leaves the nearest loop."""


class Unsupported(Exception):
    """The case needs what this engine lacks."""


def finite(x):
    if math.isinf(x):
        raise Fault("overflow")
    return x


def divisor(x):
    if x == 0:
        raise Fault("divide")
    return x


def floor(x):
    return math.copysign(math.floor(x), x)


def clamp(x, low, high):
    if low > high:
        raise Fault("limit")
    return min(max(x, low), high)


# Python's `%`, `min` and `max` already treat signs and zeros as the language does.
FUNCTIONS = {"floor": floor, "min": min, "max": max, "clamp": clamp}
OPERATORS = {
    "||": (1, None),
    "&&": (2, None),
    "==": (3, operator.eq),
    "!=": (3, operator.ne),
    "<": (4, operator.lt),
    "<=": (4, operator.le),
    ">": (4, operator.gt),
    ">=": (4, operator.ge),
    "+": (5, lambda a, b: finite(a + b)),
    "-": (5, lambda a, b: finite(a - b)),
    "*": (6, lambda a, b: finite(a * b)),
    "/": (6, lambda a, b: finite(a / divisor(b))),
    "%": (6, lambda a, b: a % divisor(b)),
}


def binary(symbol, left, right):
    if symbol == "||":
        return lambda env: left(env) or right(env)
    if symbol == "&&":
        return lambda env: left(env) and right(env)
    apply = OPERATORS[symbol][1]
    return lambda env: apply(left(env), right(env))


def loop(rounds, body):
    """A loop with a round for each item that `rounds(env)` yields."""

    def run(env):
        try:
            for _ in rounds(env):
                if env[WORK] >= env[LIMIT]:
                    raise Fault("work")
                env[WORK] += 1
                body(env)
        except Break:
            pass

    return run


def counting(name, start, end):
    def rounds(env):
        bounds = start(env), end(env)
        if not all(bound.is_integer() and abs(bound) <= 2**53 for bound in bounds):
            raise Fault("limit")
        for counter in range(*map(int, bounds)):
            env[name] = float(counter)
            yield

    return rounds


def require(test):
    def run(env):
        if not test(env):
            raise Fault("limit")

    return run


def leave(_env):
    raise Break


class Program:
    """The first values of the states, the views, and each input's handler."""

    def __init__(self, text):
        self.tokens = [token for token in TOKEN.findall(text) if token[0] != "#"] + [""]
        self.at = self.brackets = 0
        self.states, self.views, self.handlers = {}, {}, {}
        while keyword := self.take():
            if keyword not in ("state", "input", "view", "on"):
                raise Unsupported
            getattr(self, f"declare_{keyword}")(self.take())

    def peek(self, crosses_lines=True):
        """The next token. A line's end is one only where it may close a statement."""
        at = self.at
        while (crosses_lines or self.brackets) and self.tokens[at] in ("\n", ";"):
            at += 1
        return self.tokens[at]

    def take(self):
        token = self.peek()
        self.at = self.tokens.index(token, self.at) + 1
        return token

    def takes(self, token):
        return self.peek() == token and self.take()

    def declare_state(self, name):
        if self.take() != "=":
            raise Unsupported
        self.states[name] = self.expression()({})

    def declare_input(self, _name):
        self.take(), self.take()  # `= message`
        if self.takes("{"):
            while not self.takes("}"):
                self.take()

    def declare_view(self, name):
        self.take()
        self.views[name] = self.expression()

    def declare_on(self, name):
        self.handlers[name] = self.block()

    def block(self):
        self.take()
        statements = []
        while not self.takes("}"):
            statements.append(self.statement())

        def run(env):
            for statement in statements:
                statement(env)

        return run

    def statement(self):
        word = self.take()
        if word == "if":
            test, then, otherwise = self.expression(), self.block(), lambda env: None
            if self.takes("else"):
                otherwise = self.statement() if self.peek() == "if" else self.block()
            return lambda env: then(env) if test(env) else otherwise(env)
        if word == "for":
            name, _in, start, _dots = self.take(), self.take(), self.expression(), self.take()
            return loop(counting(name, start, self.expression()), self.block())
        if word == "while":
            test = self.expression()
            return loop(lambda env: iter(lambda: test(env), False), self.block())
        if word == "break":
            return leave
        if word == "require":
            return require(self.expression())
        # Nothing shadows, so a `let` is an assignment.
        name = self.take() if word == "let" else word
        if self.take() != "=":
            raise Unsupported
        value = self.expression()
        return lambda env: env.__setitem__(name, value(env))

    def expression(self, loosest=1):
        left = self.operand()
        while OPERATORS.get(self.peek(crosses_lines=False), (0,))[0] >= loosest:
            symbol = self.take()
            left = binary(symbol, left, self.expression(OPERATORS[symbol][0] + 1))
        return left

    def bracketed(self):
        """The expressions up to the closing bracket, between commas."""
        self.brackets += 1
        parts = [self.expression()]
        while self.take() == ",":
            parts.append(self.expression())
        self.brackets -= 1
        return parts

    def operand(self):
        token = self.take()
        if token[0].isdigit() or token in ("true", "false"):
            value = float(token) if token[0].isdigit() else token == "true"
            return lambda env: value
        if token in ("-", "!"):
            apply, inner = operator.neg if token == "-" else operator.not_, self.operand()
            return lambda env: apply(inner(env))
        if token in ("(", "{"):
            return self.bracketed()[0]
        if token == "if":
            test, then, _else, otherwise = self.expression(), self.operand(), self.take(), self.operand()
            return lambda env: then(env) if test(env) else otherwise(env)
        if self.peek(crosses_lines=False) == "(":
            if token not in FUNCTIONS:
                raise Unsupported
            self.take()
            apply, arguments = FUNCTIONS[token], self.bracketed()
            return lambda env: apply(*[argument(env) for argument in arguments])
        if self.takes("."):
            token += "." + self.take()
        return operator.itemgetter(token)


def attempt(run, env):
    """What `run` gives, and the kind of its fault."""
    try:
        return run(env), None
    except Fault as fault:
        return None, fault.args[0]


def run_case(path):
    """Prints a line of JSON for each event of a case."""
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    program, limit = Program(text), 2**28
    states = program.states
    for verb, name, rest in re.findall(r"(?m)^[ \t]*#>[ \t]*(\w+)[ \t]+(\w+)(.*)", text):
        if (verb, name) == ("limit", "work"):
            limit = int(rest)
        if verb != "send":
            continue
        message = json.loads(rest.strip() or "{}", parse_int=float)
        env = {**states, **{f"{name}.{key}": value for key, value in message.items()}}
        env.update({WORK: 0, LIMIT: limit})
        _, fault = attempt(program.handlers.get(name, lambda env: None), env)
        if fault is None:
            states = {state: env[state] for state in states}
        views = {view: attempt(value, states)[0] for view, value in program.views.items()}
        line = {"event": name, "fault": fault, "work": env[WORK], "state": states, "views": views}
        print(json.dumps(line))


def main(arguments):
    sys.setrecursionlimit(20_000)
    if "--broken" in arguments:
        arguments.remove("--broken")
        FUNCTIONS["floor"] = lambda x: float(math.floor(x))
    if arguments:
        try:
            run_case(arguments[0])
        except Unsupported:
            sys.exit(77)
        return
    for path in sys.stdin:
        try:
            run_case(path.rstrip("\n"))
            print("done", flush=True)
        except Unsupported:
            print("unsupported", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
